image_width: 1120
image_height: 840
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [1650.0233054987018, 0.0, 559.5, 0.0, 1650.0233054987018, 419.5, 0.0, 0.0,
    1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.14698253857548577, 0.03762745264771474, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [1650.0233054987018, 0.0, 559.5, 0.0, 0.0, 1650.0233054987018, 419.5, 0.0,
    0.0, 0.0, 1.0, 0.0]
