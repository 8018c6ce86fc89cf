# The centre of an item's footprint in the table frame, and the angle of its length side from +x.

float64 x_mm
float64 y_mm
float64 yaw_deg
