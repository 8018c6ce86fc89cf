Answer answer                          # OK whenever there are frames, whatever the stages make of them.
sensor_msgs/CompressedImage[] images   # For the records, in the rig's order. Each frame_id is CAMERA_optical_frame.
