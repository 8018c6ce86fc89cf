image_width: 1120
image_height: 840
camera_name: top
camera_matrix:
  rows: 3
  cols: 3
  data: [1592.3182540792745, 0.0, 559.5, 0.0, 1592.3182540792745, 419.5, 0.0, 0.0,
    1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.019503532284222053, 0.0352029945735901, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [1592.3182540792745, 0.0, 559.5, 0.0, 0.0, 1592.3182540792745, 419.5, 0.0,
    0.0, 0.0, 1.0, 0.0]
