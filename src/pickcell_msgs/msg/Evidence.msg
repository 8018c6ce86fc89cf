Answer answer                          # OK whenever there are frames, whatever the stages make of them.
sensor_msgs/CompressedImage[] images   # Top, front and rear, for the records.
