<?xml version="1.0"?>
<!-- A bellows cup on a lance that gives way by 60 mm. -->
<robot name="soft_suction" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:body x="0.08" y="0.08" depth="0.19">
    <looks>
      <xacro:rod radius="0.016" length="0.19" xyz="0 0 0.11" colour="0.6 0.6 0.62"/>
      <xacro:rod radius="0.028" length="0.012" xyz="0 0 0.208" colour="0.1 0.45 0.8"/>
      <xacro:rod radius="0.02" length="0.012" xyz="0 0 0.22" colour="0.1 0.45 0.8"/>
      <xacro:rod radius="0.034" length="0.012" xyz="0 0 0.232" colour="0.1 0.45 0.8"/>
      <xacro:rod radius="0.04" length="0.012" xyz="0 0 0.244" colour="0.1 0.45 0.8"/>
    </looks>
  </xacro:body>
</robot>
