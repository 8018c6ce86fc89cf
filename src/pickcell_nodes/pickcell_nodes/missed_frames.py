"""Gives a record to each item that a trigger line photographs while the sync node is down, or hears no camera."""

import math
import time
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message

from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.sync.cadence import Cadence
from pickcell_msgs.msg import Answer
from pickcell_nodes import convert, topics
from pickcell_nodes.cameras import CameraFeed, Delivery
from pickcell_nodes.clocks import every
from pickcell_nodes.heartbeat import Roster
from pickcell_nodes.lifecycle import CellNode
from pickcell_nodes.unconfirmed import Unconfirmed

_STAMP_BYTES = 12
"""A serialised image starts with four bytes of encoding, and then its header's stamp."""
_SLACK_S = 1
"""For a new sync node to discover the cameras, and for an announcement to arrive."""
_DEAF_S = 2
"""For so long after its own start, or after being held up for so long, this node may not have heard sync."""
_BUSY_S = 5
"""A sync node that is up gets this much longer to announce a capture."""
_REMEMBERED = 100
_CHECK_S = 0.25


@dataclass(frozen=True)
class _Seen:
    stamp_ns: int
    at_s: float


class MissedFrames:
    """It watches the rig's first camera, whose stamp a capture has, and leaves its pixels undecoded."""

    def __init__(self, node: CellNode, roster: Roster) -> None:
        cell = node.site.cell
        self._node = node
        self._roster = roster
        self._within_ns = cell.cameras.within_s * 1e9
        self._patience_s = cell.timeouts.frames_s + _SLACK_S
        self._frames: deque[_Seen] = deque(maxlen=_REMEMBERED)
        self._captures: deque[_Seen] = deque(maxlen=_REMEMBERED)
        self._to_live_sync: deque[_Seen] = deque(maxlen=_REMEMBERED)
        """Frames without a capture, although sync was up."""
        self._announced_s = -math.inf
        self._unconfirmed = Unconfirmed(node)
        self._cadence = Cadence()
        self._checked_s = -math.inf
        self._hears_since_s = math.inf
        source = next(iter(cell.camera_sources(node.site.rig.cameras).values()))
        self._feed = CameraFeed(node, source, self._on_frame, self._cadence.doubt, serialised=True)
        topics.CAPTURE.subscribe(node, self._on_capture)
        every(node, _CHECK_S, self._check)

    def _on_frame(self, serialised: bytes, _: Delivery) -> None:
        self._cadence.hear(time.monotonic())
        stamp = deserialize_message(serialised[:_STAMP_BYTES], Time)
        self._frames.append(_Seen(convert.nanoseconds(stamp), time.monotonic()))

    def _on_capture(self, answer: Answer) -> None:
        self._announced_s = time.monotonic()
        self._captures.append(_Seen(convert.nanoseconds(answer.stamp), self._announced_s))

    def _check(self) -> None:
        self._feed.follow()
        now = time.monotonic()
        if now - self._checked_s > _DEAF_S:
            self._hears_since_s = now + _DEAF_S
        self._checked_s = now
        # sync holds its captures while it is undecided too, so it gets time to announce them.
        earlier_s = time.monotonic() - _SLACK_S
        if self._cadence.streams(earlier_s):
            self._frames.clear()
            self._to_live_sync.clear()
        if self._cadence.is_undecided(earlier_s):
            return
        for frame in self._unannounced(self._frames, self._patience_s):
            if self._sync_was_up(frame):
                self._to_live_sync.append(frame)
            else:
                self._leave(frame, "its frames came while the sync node was down")
        for frame in self._unannounced(self._to_live_sync, self._patience_s + _BUSY_S):
            # If sync has announced any capture around then, it hears the cameras, and dropped this frame as late.
            if self._announced_s < frame.at_s - self._patience_s:
                self._leave(frame, "its frames did not reach the sync node, which needs a restart")

    def _unannounced(self, frames: deque[_Seen], patience_s: float) -> Iterator[_Seen]:
        """Takes out the frames that have waited so long, and gives those that have no capture."""
        while frames and time.monotonic() > frames[0].at_s + patience_s:
            frame = frames.popleft()
            if frame.at_s > self._hears_since_s and not self._is_announced(frame):
                yield frame

    def _leave(self, frame: _Seen, cause: str) -> None:
        self._node.get_logger().warning(f"an item is left, because {cause}")
        refusal = RefusalError(Reason.INTERRUPTED, cause)
        self._unconfirmed.add(convert.answer(str(uuid.uuid4()), convert.stamp(frame.stamp_ns), refusal, 0.0))
        self._captures.append(frame)

    def _sync_was_up(self, frame: _Seen) -> bool:
        sync = self._roster.alive().get("sync")
        return sync is not None and sync.first_s < frame.at_s - _SLACK_S and sync.last_s > frame.at_s + _SLACK_S

    def _is_announced(self, frame: _Seen) -> bool:
        if frame.stamp_ns:
            return any(abs(capture.stamp_ns - frame.stamp_ns) <= self._within_ns for capture in self._captures)
        return any(abs(capture.at_s - frame.at_s) < _SLACK_S for capture in self._captures)
