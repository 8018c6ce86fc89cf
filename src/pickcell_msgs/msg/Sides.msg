float64 length
float64 width
float64 height
