"""Finds cartons in a photo, and whatever stands on the table in a capture."""
