# MoveIt's parameters. The pick node adds the URDF, the SRDF and the joint limits that the cell file names.
robot_description_kinematics:
  arm:
    kinematics_solver: kdl_kinematics_plugin/KDLKinematicsPlugin
    kinematics_solver_search_resolution: 0.005
    kinematics_solver_timeout: 0.01

robot_description_planning:
  # Low, so that Pilz never meets a joint's limit. Its line is then timed anew by the joint limits.
  cartesian_limits: {max_trans_vel: 0.3, max_trans_acc: 0.6, max_trans_dec: -0.6, max_rot_vel: 0.8}

planning_pipelines:
  pipeline_names: [ompl, pilz]

ompl:
  planning_plugins: [ompl_interface/OMPLPlanner]
  request_adapters:
    - default_planning_request_adapters/CheckStartStateBounds
    - default_planning_request_adapters/CheckStartStateCollision
  response_adapters:
    - default_planning_response_adapters/AddTimeOptimalParameterization
    - default_planning_response_adapters/ValidateSolution
  totg: {resample_dt: 0.02, path_tolerance: 0.02}
  planner_configs:
    connect: {type: "geometric::RRTConnect", range: 0.0}
  arm:
    planner_configs: [connect]
    longest_valid_segment_fraction: 0.002

pilz:
  planning_plugins: [pilz_industrial_motion_planner/CommandPlanner]
  request_adapters: [default_planning_request_adapters/CheckStartStateBounds]
  response_adapters: [default_planning_response_adapters/ValidateSolution]

transfer:
  plan_request_params: &request
    planning_pipeline: ompl
    planner_id: connect
    planning_time: 2.0
    planning_attempts: 1
    max_velocity_scaling_factor: 1.0
    max_acceleration_scaling_factor: 1.0

straight:
  plan_request_params:
    <<: *request
    planning_pipeline: pilz
    planner_id: LIN

# The pick node itself sends each trajectory to the controller that the cell file names. MoveIt logs an error unless it
# has a controller and a 3D sensor, so it gets one of each that does nothing.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager
moveit_manage_controllers: false
moveit_simple_controller_manager:
  controller_names: [unused]
  unused: {type: FollowJointTrajectory, action_ns: follow_joint_trajectory, joints: [unused]}
sensors: [no_sensor]
no_sensor: {sensor_plugin: "~"}
octomap_resolution: 0.1
