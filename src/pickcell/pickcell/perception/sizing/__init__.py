"""Measures a box from three calibrated views, or refuses to."""
