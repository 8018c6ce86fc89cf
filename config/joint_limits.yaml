# For the portable planner, in rad/s and rad/s².
joint_limits:
  shoulder_pan_joint: {max_velocity: [1.8], max_acceleration: [3.5]}
  shoulder_lift_joint: {max_velocity: [1.8], max_acceleration: [3.5]}
  elbow_joint: {max_velocity: [2.4], max_acceleration: [5.0]}
  wrist_1_joint: {max_velocity: [2.6], max_acceleration: [7.0]}
  wrist_2_joint: {max_velocity: [2.6], max_acceleration: [7.0]}
  wrist_3_joint: {max_velocity: [2.6], max_acceleration: [7.0]}
