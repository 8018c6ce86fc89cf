# What one camera saw on the table.

std_msgs/Header header     # The camera's optical frame, and when it took the capture.
string name
Detection[] detections
sensor_msgs/Image crop     # rgb8, at full resolution around the item. The whole frame if the camera gives only barcodes.
uint32[2] origin           # The crop's top left pixel in the full frame.
sensor_msgs/Image item     # mono8: the chance that a pixel shows the item. Empty if the camera gives only barcodes.
sensor_msgs/Image seam     # mono8: the chance that two items meet there.
float64[4] window          # x0, y0, x1, y1 of what item and seam cover, in pixels of the full frame.
