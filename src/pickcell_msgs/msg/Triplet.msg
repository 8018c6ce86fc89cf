Answer answer
sensor_msgs/Image[] images   # Top, front and rear; empty unless the status is OK.
