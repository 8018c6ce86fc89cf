image_width: 640
image_height: 533
camera_name: rear
camera_matrix:
  rows: 3
  cols: 3
  data: [1333.3333333333333, 0.0, 319.5, 0.0, 1333.3333333333333, 266.1666666666667,
    0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.0, 0.0, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [1333.3333333333333, 0.0, 319.5, 0.0, 0.0, 1333.3333333333333, 266.1666666666667,
    0.0, 0.0, 0.0, 1.0, 0.0]
