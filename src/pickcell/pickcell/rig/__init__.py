"""The three cameras: their geometry, and the rig file that describes them."""
