image_width: 1120
image_height: 840
camera_name: rear
camera_matrix:
  rows: 3
  cols: 3
  data: [1681.8077094348616, 0.0, 559.5, 0.0, 1681.8077094348616, 419.5, 0.0, 0.0,
    1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.07295935349240831, 0.008393408131437572, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [1681.8077094348616, 0.0, 559.5, 0.0, 0.0, 1681.8077094348616, 419.5, 0.0,
    0.0, 0.0, 1.0, 0.0]
