# For both planners, in rad/s and rad/s². The speeds are the UR10's own; its maker states no accelerations.
joint_limits:
  shoulder_pan_joint: {max_velocity: [2.09], max_acceleration: [5.0]}
  shoulder_lift_joint: {max_velocity: [2.09], max_acceleration: [5.0]}
  elbow_joint: {max_velocity: [3.14], max_acceleration: [7.0]}
  wrist_1_joint: {max_velocity: [3.14], max_acceleration: [9.0]}
  wrist_2_joint: {max_velocity: [3.14], max_acceleration: [9.0]}
  wrist_3_joint: {max_velocity: [3.14], max_acceleration: [9.0]}
