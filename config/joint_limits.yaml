# In MoveIt's format, for both planners, in rad/s and rad/s². The speeds are those of the arm's URDF.
# Universal Robots states no accelerations.
joint_limits:
  shoulder_pan_joint: {has_acceleration_limits: true, max_acceleration: 5.0}
  shoulder_lift_joint: {has_acceleration_limits: true, max_acceleration: 5.0}
  elbow_joint: {has_acceleration_limits: true, max_acceleration: 7.0}
  wrist_1_joint: {has_acceleration_limits: true, max_acceleration: 9.0}
  wrist_2_joint: {has_acceleration_limits: true, max_acceleration: 9.0}
  wrist_3_joint: {has_acceleration_limits: true, max_acceleration: 9.0}
