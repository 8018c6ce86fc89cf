<?xml version="1.0"?>
<!-- A Universal Robots UR20 in the frames of ur_description, as cylinders that enclose its links. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="ur20_cylinder" params="along xyz radius length">
    <xacro:property name="rpy" value="${dict(x='0 1.5708 0', y='1.5708 0 0', z='0 0 0')[along]}"/>
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="ur20"><color rgba="0.7 0.72 0.75 1"/></material>
    </visual>
    <collision>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
    </collision>
  </xacro:macro>

  <!-- A link, and the joint that turns it about its z. The inertias are rough, and serve only the simulator. -->
  <xacro:macro name="ur20_link" params="name joint parent xyz rpy mass speed middle:=0 travel:=${2*pi} **shape">
    <link name="${name}_link">
      <xacro:insert_block name="shape"/>
      <inertial>
        <origin xyz="${middle} 0 0"/>
        <mass value="${mass}"/>
        <inertia ixx="${mass/50}" iyy="${mass/50}" izz="${mass/50}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
    </link>
    <joint name="${joint}_joint" type="revolute">
      <parent link="${parent}"/>
      <child link="${name}_link"/>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="0 0 1"/>
      <limit lower="${-travel}" upper="${travel}" effort="700" velocity="${radians(speed)}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="ur20">
    <link name="base_link"/>
    <link name="base_link_inertia">
      <xacro:ur20_cylinder along="z" xyz="0 0 0.055" radius="0.125" length="0.11"/>
    </link>
    <joint name="base_link-base_link_inertia" type="fixed">
      <parent link="base_link"/>
      <child link="base_link_inertia"/>
      <origin rpy="0 0 ${pi}"/>
    </joint>
    <xacro:ur20_link name="shoulder" joint="shoulder_pan" parent="base_link_inertia"
                     xyz="0 0 0.2363" rpy="0 0 0" mass="16.3" speed="120">
      <shape><xacro:ur20_cylinder along="z" xyz="0 -0.04 -0.016" radius="0.132" length="0.229"/></shape>
    </xacro:ur20_link>
    <xacro:ur20_link name="upper_arm" joint="shoulder_lift" parent="shoulder_link"
                     xyz="0 0 0" rpy="${pi/2} 0 0" mass="29.6" middle="-0.43" speed="120">
      <shape>
        <xacro:ur20_cylinder along="x" xyz="-0.023 0 0.222" radius="0.132" length="0.237"/>
        <xacro:ur20_cylinder along="x" xyz="-0.445 0 0.258" radius="0.092" length="0.615"/>
        <xacro:ur20_cylinder along="z" xyz="-0.833 0 0.24" radius="0.109" length="0.198"/>
      </shape>
    </xacro:ur20_link>
    <xacro:ur20_link name="forearm" joint="elbow" parent="upper_arm_link"
                     xyz="-0.862 0 0" rpy="0 0 0" mass="7.9" middle="-0.36" speed="150" travel="${pi}">
      <shape>
        <xacro:ur20_cylinder along="x" xyz="-0.031 0 0.071" radius="0.109" length="0.221"/>
        <xacro:ur20_cylinder along="x" xyz="-0.379 0 0.043" radius="0.076" length="0.482"/>
        <xacro:ur20_cylinder along="x" xyz="-0.7 0 0.066" radius="0.078" length="0.165"/>
      </shape>
    </xacro:ur20_link>
    <xacro:ur20_link name="wrist_1" joint="wrist_1" parent="forearm_link"
                     xyz="-0.7287 0 0.201" rpy="0 0 0" mass="3.1" speed="210">
      <shape><xacro:ur20_cylinder along="y" xyz="0 -0.016 -0.023" radius="0.076" length="0.141"/></shape>
    </xacro:ur20_link>
    <xacro:ur20_link name="wrist_2" joint="wrist_2" parent="wrist_1_link"
                     xyz="0 -0.1593 0" rpy="${pi/2} 0 0" mass="3.1" speed="210">
      <shape><xacro:ur20_cylinder along="y" xyz="0 0.015 -0.023" radius="0.074" length="0.142"/></shape>
    </xacro:ur20_link>
    <xacro:ur20_link name="wrist_3" joint="wrist_3" parent="wrist_2_link"
                     xyz="0 0.1543 0" rpy="${-pi/2} 0 0" mass="0.9" speed="210">
      <shape><xacro:ur20_cylinder along="z" xyz="0 -0.003 -0.035" radius="0.055" length="0.072"/></shape>
    </xacro:ur20_link>
    <link name="tool0"/>
    <joint name="flange_joint" type="fixed">
      <parent link="wrist_3_link"/>
      <child link="tool0"/>
    </joint>
  </xacro:macro>
</robot>
