string label
float64 score
float64[4] box   # x0, y0, x1, y1 in pixels of the full frame.
