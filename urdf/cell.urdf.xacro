<?xml version="1.0"?>
<!-- The arm and its tool, in the table's frame. The table and the bins are in config/cell.yaml. -->
<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default="package://example-robot-data/robots/ur_description/meshes/ur10"/>
  <xacro:include filename="ur10.xacro"/>
  <xacro:include filename="soft_suction.xacro"/>

  <link name="table"/>
  <joint name="mount_joint" type="fixed">
    <parent link="table"/>
    <child link="base_link"/>
    <origin xyz="-0.85 0 0.15"/>
  </joint>
  <xacro:ur10 meshes="$(arg meshes)"/>
  <xacro:soft_suction parent="tool0"/>
</robot>
