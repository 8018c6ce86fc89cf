# A level disc on top of an item, in the table frame.

float64 x_mm
float64 y_mm
float64 z_mm
float64 diameter_mm
