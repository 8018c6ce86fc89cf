<?xml version="1.0"?>
<package format="3">
  <name>pickcell</name>
  <version>0.1.0</version>
  <description>Parcel perception and picking logic, and the pickcell command. It imports no ROS.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
