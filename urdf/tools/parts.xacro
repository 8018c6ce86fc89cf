<?xml version="1.0"?>
<!-- A tool's link `body` starts at the changer's face, with z towards the tip. Its jaws slide along y. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="part" params="xyz colour rpy:='0 0 0' *shape">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="shape"/></geometry>
      <material name="${colour.replace(' ', '_')}"><color rgba="${colour} 1"/></material>
    </visual>
  </xacro:macro>
  <xacro:macro name="slab" params="size xyz colour rpy:='0 0 0'">
    <xacro:part xyz="${xyz}" rpy="${rpy}" colour="${colour}"><box size="${size}"/></xacro:part>
  </xacro:macro>
  <xacro:macro name="rod" params="radius length xyz colour rpy:='0 0 0'">
    <xacro:part xyz="${xyz}" rpy="${rpy}" colour="${colour}"><cylinder radius="${radius}" length="${length}"/></xacro:part>
  </xacro:macro>

  <xacro:macro name="solid" params="size xyz mass">
    <collision><origin xyz="${xyz}"/><geometry><box size="${size}"/></geometry></collision>
    <inertial>
      <origin xyz="${xyz}"/>
      <mass value="${mass}"/>
      <inertia ixx="0.003" iyy="0.003" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <!-- `depth` is the tool's length less its reach. -->
  <xacro:macro name="body" params="x y depth **looks">
    <link name="body">
      <xacro:rod radius="0.04" length="0.02" xyz="0 0 0.01" colour="0.9 0.45 0.05"/>
      <xacro:insert_block name="looks"/>
      <xacro:solid size="${x} ${y} ${depth - 0.004}" xyz="0 0 ${depth/2 + 0.002}" mass="0.8"/>
    </link>
  </xacro:macro>

  <!-- A jaw's link starts at the top of its inner face. The joint's position is half the opening beyond `closed`. -->
  <xacro:macro name="jaw" params="name turn closed open depth width thickness reach looks">
    <link name="${name}">
      <xacro:call macro="${looks}"/>
      <xacro:solid size="${width} ${thickness} ${reach}" xyz="0 ${thickness/2} ${reach/2}" mass="0.15"/>
    </link>
    <joint name="${name}_joint" type="prismatic">
      <parent link="body"/>
      <child link="${name}"/>
      <origin xyz="0 ${closed/2*cos(turn)} ${depth}" rpy="0 0 ${turn}"/>
      <axis xyz="0 1 0"/>
      <limit lower="-0.001" upper="${(open - closed)/2 + 0.001}" effort="500" velocity="0.5"/>
    </joint>
  </xacro:macro>
  <xacro:macro name="jaws" params="closed open width thickness reach left:=finger right:=finger">
    <xacro:property name="depth" value="${0.25 - reach}"/>
    <xacro:jaw name="left" turn="0" looks="${left}" closed="${closed}" open="${open}" depth="${depth}"
               width="${width}" thickness="${thickness}" reach="${reach}"/>
    <xacro:jaw name="right" turn="${pi}" looks="${right}" closed="${closed}" open="${open}" depth="${depth}"
               width="${width}" thickness="${thickness}" reach="${reach}"/>
  </xacro:macro>
</robot>
