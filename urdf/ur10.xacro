<?xml version="1.0"?>
<!-- A Universal Robots UR10 (CB series). `meshes` is the ur10 mesh folder of example-robot-data. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <!-- The inertias are rough. They include the motors' rotors, and serve only the simulator. -->
  <xacro:macro name="ur10_link" params="name mesh mass inertia z:=0 meshes:=^">
    <link name="${name}">
      <visual><geometry><mesh filename="${meshes}/visual/${mesh}.dae"/></geometry></visual>
      <collision><geometry><mesh filename="${meshes}/collision/${mesh}.stl"/></geometry></collision>
      <inertial>
        <origin xyz="0 0 ${z}"/>
        <mass value="${mass}"/>
        <inertia ixx="${inertia}" iyy="${inertia}" izz="${inertia}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
  </xacro:macro>

  <xacro:macro name="ur10_joint" params="name parent child xyz axis effort speed pitch:=0 travel:=${2*pi}">
    <joint name="${name}_joint" type="revolute">
      <parent link="${parent}"/>
      <child link="${child}"/>
      <origin xyz="${xyz}" rpy="0 ${pitch} 0"/>
      <axis xyz="${axis}"/>
      <limit lower="${-travel}" upper="${travel}" effort="${effort}" velocity="${speed}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="ur10" params="meshes">
    <xacro:ur10_link name="base_link" mesh="base" mass="4.0" inertia="0.02"/>
    <xacro:ur10_link name="shoulder_link" mesh="shoulder" mass="7.8" inertia="1.5"/>
    <xacro:ur10_link name="upper_arm_link" mesh="upperarm" mass="12.9" inertia="1.5" z="0.306"/>
    <xacro:ur10_link name="forearm_link" mesh="forearm" mass="3.9" inertia="0.8" z="0.286"/>
    <xacro:ur10_link name="wrist_1_link" mesh="wrist1" mass="2.0" inertia="0.3"/>
    <xacro:ur10_link name="wrist_2_link" mesh="wrist2" mass="2.0" inertia="0.3"/>
    <xacro:ur10_link name="wrist_3_link" mesh="wrist3" mass="0.2" inertia="0.3"/>

    <xacro:ur10_joint name="shoulder_pan" parent="base_link" child="shoulder_link"
                      xyz="0 0 0.1273" axis="0 0 1" effort="330" speed="2.09"/>
    <xacro:ur10_joint name="shoulder_lift" parent="shoulder_link" child="upper_arm_link"
                      xyz="0 0.220941 0" pitch="${pi/2}" axis="0 1 0" effort="330" speed="2.09"/>
    <xacro:ur10_joint name="elbow" parent="upper_arm_link" child="forearm_link"
                      xyz="0 -0.1719 0.612" axis="0 1 0" effort="150" speed="3.14" travel="${pi}"/>
    <xacro:ur10_joint name="wrist_1" parent="forearm_link" child="wrist_1_link"
                      xyz="0 0 0.5723" pitch="${pi/2}" axis="0 1 0" effort="54" speed="3.14"/>
    <xacro:ur10_joint name="wrist_2" parent="wrist_1_link" child="wrist_2_link"
                      xyz="0 0.1149 0" axis="0 0 1" effort="54" speed="3.14"/>
    <xacro:ur10_joint name="wrist_3" parent="wrist_2_link" child="wrist_3_link"
                      xyz="0 0 0.1157" axis="0 1 0" effort="54" speed="3.14"/>

    <link name="tool0"/>
    <joint name="flange_joint" type="fixed">
      <parent link="wrist_3_link"/>
      <child link="tool0"/>
      <origin xyz="0 0.0922 0" rpy="${-pi/2} 0 0"/>
    </joint>
  </xacro:macro>
</robot>
