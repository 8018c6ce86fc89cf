# For pylon_ros2_camera_wrapper 2.0.8. docs/cameras.md has the command, and the cell file's lines.
/**:
  ros__parameters:
    startup_user_set: Default   # The driver then triggers the camera itself, at frame_rate.
    frame_rate: 5.0
    image_encoding: bayer_rggb8 # A third of the bytes of rgb8. The driver takes another if the sensor lacks it.
    camera_info_url: ""         # The rig has the lens.
    exposure: 5000.0            # In microseconds. With this and the gain given, neither is automatic.
    gain: 0.1                   # A share of the camera's range.
    # In milliseconds. On a trigger line, stamps are early by up to this much, so do not raise it.
    grab_timeout: 500
