"""Perception and picking logic of the pickcell workcell. Imports no ROS."""
