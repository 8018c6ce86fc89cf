# A cell for boxes, whose arm carries one suction cup, in the table's frame.
sorting: suction_sorting.yaml

robot:
  ur_type: ur10
  urdf: ../urdf/cell.urdf.xacro
  srdf: arm.srdf
  joint_limits: joint_limits.yaml
  tool: soft_suction
  home_deg:
    shoulder_pan_joint: 85
    shoulder_lift_joint: -100
    elbow_joint: 110
    wrist_1_joint: -100
    wrist_2_joint: -90
    wrist_3_joint: 0

bins:
  north: {centre_mm: [-880, 760, -160], size_mm: [720, 600, 320]}
  south: {centre_mm: [-880, -760, -160], size_mm: [720, 600, 320]}
  snacks: {centre_mm: [-1590, 330, -160], size_mm: [620, 620, 320]}
  reject: {centre_mm: [-1590, -330, -160], size_mm: [620, 620, 320]}
reject_bin: reject

obstacles:
  table: {centre_mm: [0, 0, -165], size_mm: [960, 1200, 330]}
  pedestal: {centre_mm: [-850, 0, -92], size_mm: [200, 200, 476]}
  floor: {centre_mm: [0, 0, -380], size_mm: [9000, 9000, 100]}
  top_camera: {centre_mm: [0, 0, 1560], size_mm: [80, 80, 100]}
  front_camera: {centre_mm: [0, -1310, 630], size_mm: [80, 100, 80]}
  rear_camera: {centre_mm: [0, 1310, 630], size_mm: [80, 100, 80]}
