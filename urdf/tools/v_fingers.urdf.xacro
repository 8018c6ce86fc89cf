<?xml version="1.0"?>
<!-- Two V-shaped fingers that centre a tube. -->
<robot name="v_fingers" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.08" y="0.08" depth="0.14">
    <looks>
      <xacro:rod radius="0.032" length="0.12" xyz="0 0 0.08" colour="0.85 0.4 0.65"/>
    </looks>
  </xacro:body>
  <xacro:macro name="finger">
    <xacro:slab size="0.014 0.04 0.008" xyz="0 -0.01 -0.004" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.022 0.003 0.11" xyz="-0.01 0.005 0.055" rpy="0 0 0.35" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.022 0.003 0.11" xyz="0.01 0.005 0.055" rpy="0 0 -0.35" colour="0.6 0.6 0.62"/>
  </xacro:macro>
  <xacro:jaws closed="0.01" open="0.11" width="0.04" thickness="0.01" reach="0.11"/>
</robot>
