"""The link between the guard and the pick node."""

import math
import threading
import time
from collections.abc import Callable

from rclpy.node import Node

from pickcell.control.guard import GUARD_LOST, STOP_CAUSES, Peer
from pickcell.core.codes import Cause, OutcomeCode
from pickcell.records.files import RecordFiles
from pickcell_msgs.msg import Interlock
from pickcell_nodes import topics
from pickcell_nodes.clocks import clock_of, every
from pickcell_nodes.topics import Topic

CHECK_S = 0.02
_REPEAT_S = 0.1


class InterlockPublisher:
    def __init__(self, node: Node, topic: Topic) -> None:
        self._publisher = topic.publisher(node)
        self._last: Interlock | None = None
        self._last_s = -math.inf

    def publish(self, message: Interlock) -> None:
        """If it has changed, or is due again."""
        if message != self._last or time.monotonic() - self._last_s >= _REPEAT_S:
            self._last = message
            self._last_s = time.monotonic()
            self._publisher.publish(message)


class GuardLink:
    """The pick node's end. It lives on the node that talks to the arm, whose thread waits for nothing."""

    def __init__(self, node: Node, files: RecordFiles, patience_s: float) -> None:
        self._node = node
        self._clock = clock_of(node)
        self._patience_s = patience_s
        self._checked_s = self._clock()
        self._held_up_s = -math.inf
        self._guard = Peer(files.guard_lock, patience_s, self._clock)
        self._publisher = InterlockPublisher(node, topics.PICK_INTERLOCK)
        self._turn = threading.Lock()
        self._is_active = False
        self._moving = False
        self._stop_id = ""
        """Of the newest stop that has been obeyed."""
        self._lifted_id = ""

    def start(self, halt: Callable[[Cause], None]) -> None:
        self._halt = halt
        topics.GUARD_INTERLOCK.subscribe(self._node, self._on_guard)
        every(self._node, CHECK_S, self._check)

    def allows_moves(self) -> bool:
        return self._is_active and self._guard.is_alive()

    def set_moving(self, moving: bool) -> None:
        self._moving = moving
        self._publish()

    def lift_stop(self) -> None:
        self._lifted_id = self._stop_id
        self._publish()

    def _on_guard(self, message: Interlock) -> None:
        if message.stop_id and message.stop_id != self._stop_id:
            self._halt(STOP_CAUSES[OutcomeCode(message.stop_code)])
            self._stop_id = message.stop_id
        # Only now, so that a stop from before this node's start is in force before anything moves.
        self._is_active = message.active
        self._guard.hear()

    def _check(self) -> None:
        now = self._clock()
        if now - self._checked_s > self._patience_s / 2:
            self._held_up_s = now
        self._checked_s = now
        if self._moving and not self._guard.is_alive():
            # To a process that has just been frozen, the other one looks silent.
            was_held_up = now - self._held_up_s < self._patience_s
            self._halt(STOP_CAUSES[OutcomeCode.PICK_LOST] if was_held_up else GUARD_LOST)
        self._publish()

    def _publish(self) -> None:
        with self._turn:
            self._publisher.publish(Interlock(moving=self._moving, stop_id=self._lifted_id))
