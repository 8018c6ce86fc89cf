<?xml version="1.0"?>
<package format="3">
  <name>pickcell_bringup</name>
  <version>0.1.0</version>
  <description>pickcell's launch file, configuration and robot description.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>pickcell_nodes</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>rviz_default_plugins</exec_depend>
  <!-- hardware:=sim also starts pickcell_sim, which is not listed because it depends on this package. -->

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
