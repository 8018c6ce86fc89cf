<?xml version="1.0"?>
<package format="3">
  <name>pickcell_train</name>
  <version>0.1.0</version>
  <description>Data sets, synthetic images and the training of pickcell's networks. It imports no ROS.</description>
  <maintainer email="maintainers@pickcell.invalid">The pickcell maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- Training also needs PyTorch, from pip: see the extra "train" in pyproject.toml. -->
  <exec_depend>pickcell</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
