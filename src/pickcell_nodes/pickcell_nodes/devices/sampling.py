"""Subscribes to a topic that a driver publishes faster than Python should read it."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pickcell_nodes.clocks import every

SAMPLE_S = 0.02
"""Often enough to follow an arm and its I/O."""
_NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Gate(MutuallyExclusiveCallbackGroup):
    """While it is shut, the executor does not wait for its subscription, and DDS keeps only the newest message."""

    opens_s = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self.opens_s and super().can_execute(entity)


def sample(node: Node, message_type: Any, topic: str, period_s: float, callback: Callable[[Any], None]) -> None:
    """Calls back with the newest message, about once in a period."""
    gate = _Gate()

    def on_message(message: Any) -> None:
        gate.opens_s = time.monotonic() + period_s / 2
        callback(message)

    node.create_subscription(message_type, topic, on_message, _NEWEST_ONLY, callback_group=gate)
    # It wakes the executor, which then looks at the gate again.
    every(node, period_s, lambda: None)
