<?xml version="1.0"?>
<!-- One jaw against two, around a suction cup. -->
<robot name="three_jaw_suction" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.1" y="0.1" depth="0.09">
    <looks>
      <xacro:rod radius="0.05" length="0.06" xyz="0 0 0.05" colour="0.15 0.55 0.2"/>
      <xacro:rod radius="0.02" length="0.01" xyz="0 0 0.085" colour="0.1 0.45 0.8"/>
    </looks>
  </xacro:body>
  <xacro:macro name="left">
    <xacro:slab size="0.02 0.04 0.008" xyz="0 -0.01 -0.004" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.02 0.01 0.16" xyz="0 0.005 0.08" colour="0.6 0.6 0.62"/>
  </xacro:macro>
  <xacro:macro name="right">
    <xacro:slab size="0.07 0.04 0.008" xyz="0 -0.01 -0.004" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.016 0.01 0.16" xyz="-0.027 0.005 0.08" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.016 0.01 0.16" xyz="0.027 0.005 0.08" colour="0.6 0.6 0.62"/>
  </xacro:macro>
  <xacro:jaws closed="0.025" open="0.15" width="0.07" thickness="0.01" reach="0.16" left="left" right="right"/>
</robot>
