"""Publishes Gazebo's time, by which the nodes measure their time-outs."""

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from pickcell_nodes import convert
from pickcell_nodes.description import OWN_CLOCK

_STEP_NS = 40_000_000
"""Each message costs every node a turn."""


class SimulatedClock:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Clock, OWN_CLOCK[1], 1)
        self._published_ns = 0

    def advance_to(self, time_ns: int) -> None:
        if time_ns >= self._published_ns + _STEP_NS:
            self._published_ns = time_ns
            self._publisher.publish(Clock(clock=convert.stamp(time_ns)))
