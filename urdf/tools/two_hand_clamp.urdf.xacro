<?xml version="1.0"?>
<!-- Two thin pads between pneumatic cylinders. -->
<robot name="two_hand_clamp" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.08" y="0.1" depth="0.18">
    <looks>
      <xacro:rod radius="0.018" length="0.13" xyz="0 0 0.085" colour="0.6 0.6 0.62"/>
      <xacro:rod radius="0.018" length="0.1" xyz="-0.02 0 0.16" rpy="${pi/2} 0 0" colour="0.75 0.1 0.1"/>
      <xacro:rod radius="0.018" length="0.1" xyz="0.02 0 0.16" rpy="${pi/2} 0 0" colour="0.75 0.1 0.1"/>
    </looks>
  </xacro:body>
  <xacro:macro name="finger">
    <xacro:slab size="0.07 0.006 0.07" xyz="0 0.003 0.035" colour="0.12 0.12 0.14"/>
    <xacro:slab size="0.02 0.04 0.008" xyz="0 -0.014 -0.004" colour="0.6 0.6 0.62"/>
  </xacro:macro>
  <xacro:jaws closed="0.005" open="0.15" width="0.07" thickness="0.006" reach="0.07"/>
</robot>
