"""The six ROS 2 nodes. Each converts a message, calls the `pickcell` library and publishes."""
