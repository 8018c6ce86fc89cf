<?xml version="1.0"?>
<package format="3">
  <name>pickcell_sim</name>
  <version>0.1.0</version>
  <description>The pickcell workcell in Gazebo, with a parcel feeder and the demo.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>pickcell</exec_depend>
  <exec_depend>pickcell_bringup</exec_depend>
  <exec_depend>pickcell_msgs</exec_depend>
  <exec_depend>pickcell_nodes</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
