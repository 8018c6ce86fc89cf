# For usb_cam 0.8.1. docs/cameras.md has the command, and the cell file's lines.
/**:
  ros__parameters:
    image_width: 1920           # The size that the rig was calibrated for.
    image_height: 1080
    # A rate that the camera has at this size (v4l2-ctl --list-formats-ext). At a lower one, frames wait in its buffers.
    framerate: 5.0
    pixel_format: yuyv          # Uncompressed, which is best for barcodes. If USB is too slow, take mjpeg2rgb.
    io_method: mmap             # With read, frames have no stamp.
    camera_info_url: ""         # The rig has the lens.
    brightness: -1              # Leaves it as it is. The driver's default changes it.
    autofocus: false            # Focusing changes the focal length.
    autoexposure: false
    exposure: 100               # In steps of 0.1 ms.
    auto_white_balance: false
    white_balance: 4000         # In kelvin.
