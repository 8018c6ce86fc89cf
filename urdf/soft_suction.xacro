<?xml version="1.0"?>
<!-- A suction cup on a lance. The `tcp` frame is at the cup's lip, with z pointing out of it. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="suction_part" params="radius length below colour">
    <visual>
      <origin xyz="0 0 ${-below - length/2}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="suction_${colour.replace(' ', '_')}"><color rgba="${colour} 1"/></material>
    </visual>
    <collision>
      <origin xyz="0 0 ${-below - length/2}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="soft_suction" params="parent">
    <link name="tcp">
      <xacro:suction_part radius="0.04" length="0.025" below="0" colour="0.1 0.45 0.8"/>
      <xacro:suction_part radius="0.016" length="0.225" below="0.025" colour="0.6 0.6 0.62"/>
      <inertial>
        <origin xyz="0 0 -0.12"/>
        <mass value="0.6"/>
        <inertia ixx="0.004" iyy="0.004" izz="0.001" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
    <joint name="tcp_joint" type="fixed">
      <parent link="${parent}"/>
      <child link="tcp"/>
      <origin xyz="0 0 0.25"/>
    </joint>
  </xacro:macro>
</robot>
