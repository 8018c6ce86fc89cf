<?xml version="1.0"?>
<!-- Two wide plates on telescopic rails. -->
<robot name="telescopic_splint" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.11" y="0.11" depth="0.14">
    <looks>
      <xacro:slab size="0.11 0.11 0.12" xyz="0 0 0.08" colour="0.85 0.7 0.1"/>
    </looks>
  </xacro:body>
  <xacro:macro name="finger">
    <xacro:slab size="0.12 0.008 0.11" xyz="0 0.004 0.055" colour="0.6 0.6 0.62"/>
    <xacro:slab size="0.05 0.09 0.014" xyz="0 -0.037 -0.007" colour="0.12 0.12 0.14"/>
  </xacro:macro>
  <xacro:jaws closed="0.08" open="0.34" width="0.12" thickness="0.008" reach="0.11"/>
</robot>
