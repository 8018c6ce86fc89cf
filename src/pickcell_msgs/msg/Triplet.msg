Answer answer
sensor_msgs/Image[] images   # One from each camera, in the rig's order; empty unless the status is OK.
