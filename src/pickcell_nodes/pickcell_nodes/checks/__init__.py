"""The checks of `pickcell doctor` that need ROS."""
