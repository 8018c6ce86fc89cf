"""Announces captures again until pick confirms them. It may have been down when they were first announced."""

import time
from itertools import islice

from rclpy.node import Node

from pickcell_msgs.msg import Answer
from pickcell_nodes import topics
from pickcell_nodes.clocks import every

_MOST_KEPT = 50_000
_REPEATED_AT_ONCE = 40
_REPEAT_AFTER_S = 1
_CHECK_S = 0.25


class Unconfirmed:
    def __init__(self, node: Node) -> None:
        self._captures: dict[str, tuple[float, Answer]] = {}
        self._again = topics.CAPTURE_AGAIN.publisher(node)
        topics.CAPTURE_STORED.subscribe(node, lambda stored: self._captures.pop(stored.data, None))
        every(node, _CHECK_S, self._repeat)

    def add(self, answer: Answer) -> None:
        self._captures[answer.capture_id] = time.monotonic(), answer
        if len(self._captures) > _MOST_KEPT:
            del self._captures[next(iter(self._captures))]

    def _repeat(self) -> None:
        for announced_s, answer in islice(self._captures.values(), _REPEATED_AT_ONCE):
            if time.monotonic() - announced_s > _REPEAT_AFTER_S:
                self._again.publish(answer)
