"""A node's time."""

import time
from collections.abc import Callable

from rclpy.clock import Clock as RosClock
from rclpy.clock import ClockType
from rclpy.node import Node
from rclpy.timer import Timer

from pickcell.core.clock import Clock


def clock_of(node: Node) -> Clock:
    """For time-outs: the simulator's time with `use_sim_time`, and otherwise one that never jumps."""
    if not node.get_parameter("use_sim_time").value:
        return time.monotonic
    ros_clock = node.get_clock()
    return lambda: ros_clock.now().nanoseconds / 1e9


def every(node: Node, period_s: float, callback: Callable[[], object]) -> Timer:
    """A timer that goes on while the simulator stands still, or the computer's clock is set back."""
    return node.create_timer(period_s, callback, clock=RosClock(clock_type=ClockType.STEADY_TIME))
