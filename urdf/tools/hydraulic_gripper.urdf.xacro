<?xml version="1.0"?>
<!-- Two thick jaws on hydraulic rams. -->
<robot name="hydraulic_gripper" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.1" y="0.11" depth="0.1">
    <looks>
      <xacro:slab size="0.1 0.11 0.08" xyz="0 0 0.06" colour="0.9 0.3 0.05"/>
    </looks>
  </xacro:body>
  <xacro:macro name="finger">
    <xacro:slab size="0.09 0.014 0.15" xyz="0 0.007 0.075" colour="0.12 0.12 0.14"/>
    <xacro:rod radius="0.008" length="0.07" xyz="-0.03 -0.021 -0.008" rpy="${pi/2} 0 0" colour="0.92 0.92 0.9"/>
    <xacro:rod radius="0.008" length="0.07" xyz="0.03 -0.021 -0.008" rpy="${pi/2} 0 0" colour="0.92 0.92 0.9"/>
  </xacro:macro>
  <xacro:jaws closed="0.04" open="0.2" width="0.09" thickness="0.014" reach="0.15"/>
</robot>
