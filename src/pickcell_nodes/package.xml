<?xml version="1.0"?>
<package format="3">
  <name>pickcell_nodes</name>
  <version>0.1.0</version>
  <description>pickcell's six nodes, its planner and its adapters to the arm and the tool.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>pickcell</exec_depend>
  <exec_depend>pickcell_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
