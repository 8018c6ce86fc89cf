# What one camera saw on the table.

string name
Detection[] detections
sensor_msgs/Image change   # mono8, of the whole frame but smaller: 0 unchanged, 1 perhaps a shadow, 2 changed.
sensor_msgs/Image crop     # rgb8, at full resolution around whatever stands on the table.
uint32[2] origin           # The crop's top left pixel in the full frame.
float64[3] gain            # Each channel's exposure, relative to the empty view.
float64 zoom               # Pixels of the full frame for each pixel of change.
