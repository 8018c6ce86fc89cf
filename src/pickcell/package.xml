<?xml version="1.0"?>
<package format="3">
  <name>pickcell</name>
  <version>0.1.0</version>
  <description>Parcel perception and picking logic, and the pickcell command. It imports no ROS.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The other libraries are missing from Ubuntu or too old there: see bootstrap/pip-jazzy.txt. -->
  <buildtool_depend>python3-venv</buildtool_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>zbar</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
