"""Perception and picking logic of the pickcell workcell. Imports no ROS."""

import pickcell.telemetry  # noqa: F401  # Before anything that imports onnxruntime.
