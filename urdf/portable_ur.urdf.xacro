<?xml version="1.0"?>
<!-- The arms that no Python package has whole, for where ur_description is not installed. -->
<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="ur_type" default="ur10"/>
  <xacro:property name="ur_type" value="$(arg ur_type)"/>
  <xacro:if value="${ur_type == 'ur10'}">
    <xacro:include filename="ur10.xacro"/>
    <xacro:ur10 meshes="package://example-robot-data/robots/ur_description/meshes/ur10"/>
  </xacro:if>
  <xacro:if value="${ur_type == 'ur20'}">
    <xacro:include filename="ur20.xacro"/>
    <xacro:ur20/>
  </xacro:if>
</robot>
