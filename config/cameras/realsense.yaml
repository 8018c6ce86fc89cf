# For realsense2_camera 4.55.1 and a D415 or D435. docs/cameras.md has the command, and the cell file's lines.
/**:
  ros__parameters:
    enable_color: true
    rgb_camera.color_profile: 1920x1080x6   # The size that the rig was calibrated for, and the rate.
    rgb_camera.color_format: YUYV           # Two thirds of the bytes of RGB8.
    rgb_camera.enable_auto_exposure: false
    color_qos: DEFAULT                      # Reliable, whatever the middleware's own default is.
    enable_depth: false
    enable_infra: false
    enable_infra1: false
    enable_infra2: false
    enable_gyro: false
    enable_accel: false
    publish_tf: false                       # The cell publishes the cameras' frames.
