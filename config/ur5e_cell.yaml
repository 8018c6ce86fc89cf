# A small cell for cartons and bags: a UR5e with one suction cup. All is in the table's frame.
sorting: suction_sorting.yaml

robot:
  ur_type: ur5e
  urdf: ../urdf/ur5e_cell.urdf.xacro
  srdf: arm.srdf
  joint_limits: joint_limits.yaml
  tool: soft_suction
  home_deg:
    shoulder_pan_joint: 100
    shoulder_lift_joint: -100
    elbow_joint: 90
    wrist_1_joint: -80
    wrist_2_joint: -90
    wrist_3_joint: 0

bins:
  north: {centre_mm: [-740, 480, -120], size_mm: [480, 440, 240]}
  south: {centre_mm: [-740, -480, -120], size_mm: [480, 440, 240]}
  snacks: {centre_mm: [-1090, 0, -120], size_mm: [440, 460, 240]}
  reject: {centre_mm: [-250, -600, -120], size_mm: [440, 400, 240]}
reject_bin: reject

obstacles:
  table: {centre_mm: [0, 0, -165], size_mm: [900, 760, 330]}
  pedestal: {centre_mm: [-600, 0, -67], size_mm: [160, 160, 526]}
  floor: {centre_mm: [0, 0, -380], size_mm: [9000, 9000, 100]}
  top_camera: {centre_mm: [0, 0, 1560], size_mm: [80, 80, 100]}
  front_camera: {centre_mm: [0, -1310, 630], size_mm: [80, 100, 80]}
  rear_camera: {centre_mm: [0, 1310, 630], size_mm: [80, 100, 80]}
