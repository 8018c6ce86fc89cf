"""Finds, measures, reads and classifies an item from pixels and calibration. It decides nothing."""
