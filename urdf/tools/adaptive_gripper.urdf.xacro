<?xml version="1.0"?>
<!-- Two pairs of soft, ribbed fingers. -->
<robot name="adaptive_gripper" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.09" y="0.11" depth="0.12">
    <looks>
      <xacro:slab size="0.09 0.11 0.1" xyz="0 0 0.07" colour="0.92 0.92 0.9"/>
    </looks>
  </xacro:body>
  <xacro:macro name="finger">
    <xacro:slab size="0.06 0.06 0.01" xyz="0 -0.02 -0.005" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.024 0.01 0.13" xyz="-0.023 0.005 0.065" colour="0.1 0.7 0.75"/>
    <xacro:slab size="0.024 0.01 0.13" xyz="0.023 0.005 0.065" colour="0.1 0.7 0.75"/>
    <xacro:slab size="0.07 0.008 0.006" xyz="0 0.006 0.03" colour="0.92 0.92 0.9"/>
    <xacro:slab size="0.07 0.008 0.006" xyz="0 0.006 0.06" colour="0.92 0.92 0.9"/>
    <xacro:slab size="0.07 0.008 0.006" xyz="0 0.006 0.09" colour="0.92 0.92 0.9"/>
  </xacro:macro>
  <xacro:jaws closed="0.02" open="0.24" width="0.07" thickness="0.01" reach="0.13"/>
</robot>
