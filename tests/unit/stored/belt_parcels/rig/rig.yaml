cameras:
  top:
    camera_info: top.yaml
    xyz: [0.0, 0.0, 1.5]
    quat_xyzw: [1.0, 0.0, 0.0, 6.123233995736766e-17]
  front:
    camera_info: front.yaml
    xyz: [0.0, -1.24, 0.6]
    quat_xyzw: [0.8288450806685591, 0.0, 0.0, -0.559478178530253]
  rear:
    camera_info: rear.yaml
    xyz: [0.0, 1.24, 0.6]
    quat_xyzw: [0.0, 0.8288450806685591, -0.5594781785302531, -1.6081226496766366e-16]
zone_mm:
  x: [-100.0, 100.0]
  y: [-250.0, 250.0]
