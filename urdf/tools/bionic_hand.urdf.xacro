<?xml version="1.0"?>
<!-- A palm with four fingers and a thumb. -->
<robot name="bionic_hand" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.09" y="0.08" depth="0.14">
    <looks>
      <xacro:rod radius="0.028" length="0.05" xyz="0 0 0.045" colour="0.12 0.12 0.14"/>
      <xacro:slab size="0.09 0.08 0.07" xyz="0 0 0.105" colour="0.92 0.92 0.9"/>
    </looks>
  </xacro:body>
  <xacro:macro name="left">
    <xacro:slab size="0.08 0.05 0.012" xyz="0 -0.011 -0.006" colour="0.12 0.12 0.14"/>
    <xacro:rod radius="0.007" length="0.085" xyz="-0.032 0.007 0.0425" colour="0.92 0.92 0.9"/>
    <xacro:rod radius="0.007" length="0.105" xyz="-0.011 0.007 0.0525" colour="0.92 0.92 0.9"/>
    <xacro:rod radius="0.007" length="0.11" xyz="0.011 0.007 0.055" colour="0.92 0.92 0.9"/>
    <xacro:rod radius="0.007" length="0.1" xyz="0.032 0.007 0.05" colour="0.92 0.92 0.9"/>
  </xacro:macro>
  <xacro:macro name="right">
    <xacro:slab size="0.03 0.05 0.012" xyz="0 -0.011 -0.006" colour="0.12 0.12 0.14"/>
    <xacro:rod radius="0.007" length="0.1" xyz="0 0.007 0.05" colour="0.92 0.92 0.9"/>
  </xacro:macro>
  <xacro:jaws closed="0.005" open="0.16" width="0.08" thickness="0.014" reach="0.11" left="left" right="right"/>
</robot>
