"""SigLIP 2, the large model that compares a photo with words."""
