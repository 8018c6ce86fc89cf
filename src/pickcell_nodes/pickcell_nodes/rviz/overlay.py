"""A topic that RViz shows."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from pickcell_nodes.topics import Topic

_REPEAT_S = 2
"""RViz forgets what it shows when it is reset, and keeps a marker's error until that marker comes again."""


class Overlay:
    """Its message is made only while it has a subscriber, and only when what it shows has changed.

    It is sent again to a new subscriber, and every `repeat_s`.
    """

    def __init__(self, node: Node, topic: Topic, repeat_s: float = _REPEAT_S) -> None:
        self._repeat_s = repeat_s
        self._subscribers = 0
        self._publisher = topic.publisher(node)
        self._subject: object = None
        self._message: Any = None
        self._published_s = -math.inf

    @property
    def is_watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def show(self, subject: object, make: Callable[[], Any]) -> None:
        """`make` gives the message, or None, and `subject` is all that the message depends on."""
        before = self._subscribers
        self._subscribers = self._publisher.get_subscription_count()
        if not self._subscribers:
            self._message = None
            return
        if self._message is None or subject != self._subject:
            self._subject = subject
            self._message = make()
        elif self._subscribers <= before and time.monotonic() - self._published_s < self._repeat_s:
            return
        if self._message is not None:
            self._published_s = time.monotonic()
            self._publisher.publish(self._message)
