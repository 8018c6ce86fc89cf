<?xml version="1.0"?>
<!-- The arm and its tool changer, in the table's frame. The `tcp` frame is at the changer's face, with z pointing out. -->
<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="meshes" default="package://example-robot-data/robots/ur_description/meshes/ur10"/>
  <xacro:include filename="ur10.xacro"/>

  <link name="table"/>
  <joint name="mount_joint" type="fixed">
    <parent link="table"/>
    <child link="base_link"/>
    <origin xyz="-0.85 0 0.15"/>
  </joint>
  <xacro:ur10 meshes="$(arg meshes)"/>

  <link name="tcp">
    <visual>
      <origin xyz="0 0 -0.02"/>
      <geometry><cylinder radius="0.04" length="0.04"/></geometry>
      <material name="changer"><color rgba="0.9 0.45 0.05 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 0 -0.022"/>
      <geometry><cylinder radius="0.04" length="0.036"/></geometry>
    </collision>
    <inertial>
      <origin xyz="0 0 -0.02"/>
      <mass value="0.5"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="tcp_joint" type="fixed">
    <parent link="tool0"/>
    <child link="tcp"/>
    <origin xyz="0 0 0.04"/>
  </joint>
</robot>
