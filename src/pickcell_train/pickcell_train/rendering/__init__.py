"""Draws parcels and table scenes, for training, tests and the simulator."""
