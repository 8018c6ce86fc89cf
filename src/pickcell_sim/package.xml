<?xml version="1.0"?>
<package format="3">
  <name>pickcell_sim</name>
  <version>0.1.0</version>
  <description>The pickcell workcell in Gazebo, with a parcel feeder and the demo.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>gz_sim_vendor</exec_depend>
  <exec_depend>gz_tools_vendor</exec_depend>
  <exec_depend>pickcell</exec_depend>
  <exec_depend>pickcell_bringup</exec_depend>
  <exec_depend>pickcell_msgs</exec_depend>
  <exec_depend>pickcell_nodes</exec_depend>
  <exec_depend>pickcell_train</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sdformat_vendor</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <!-- Gazebo's Python bindings have no rosdep key: see docker/install-simulation.sh. -->

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
