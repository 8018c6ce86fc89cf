"""Makes a capture of the cameras' frames of one trigger, and gives it its id."""

import uuid
import zlib
from collections import deque
from functools import partial
from typing import Any

from std_msgs.msg import String

from pickcell.core.errors import BadInputError
from pickcell.core.item import parse_id
from pickcell.perception.sync.camera_health import CameraHealth
from pickcell.perception.sync.frame_sets import SAME_CLOCK_NS, Frame, FrameSet, Grouper, Requests
from pickcell_msgs.msg import Triplet
from pickcell_nodes import convert, frames, topics
from pickcell_nodes.cameras import CameraFeed
from pickcell_nodes.clocks import every
from pickcell_nodes.lifecycle import CellNode, run_node
from pickcell_nodes.unconfirmed import Unconfirmed

_REMEMBERED_IDS = 1000
_TICK_S = 0.25
_CHECKSUM_SAMPLES = 10_000
"""About so many of a frame's bytes tell it from another."""


class SyncNode:
    def __init__(self, node: CellNode) -> None:
        cell = node.site.cell
        self._node = node
        self._cameras = node.site.rig.cameras
        self._frames_s = cell.timeouts.frames_s
        kind = Grouper if cell.cameras.on_trigger_line else Requests
        self._grouper: Grouper[Any] = kind(self._cameras, self._frames_s, cell.cameras.within_s)
        self._health = CameraHealth(self._cameras, node.clock(), free_running=cell.cameras.mode == "free_running")
        self._triggered: deque[str] = deque(maxlen=_REMEMBERED_IDS)
        self._requested: deque[str] = deque(maxlen=_REMEMBERED_IDS)
        """By pick, which has stored the item and needs no reminder."""
        self._unconfirmed = Unconfirmed(node)
        self._captures = topics.CAPTURE.publisher(node)
        self._triplets = topics.TRIPLET.publisher(node)
        self._repeats = topics.TRIGGER_REPEATED.publisher(node)
        self._shutter = topics.CAMERA_TRIGGER.publisher(node)
        self._reports = [topic.publisher(node) for topic in (topics.CAMERA_HEALTH, topics.DIAGNOSTICS)]
        self._feeds = {
            camera: CameraFeed(node, topic, partial(self._on_frame, camera), compressed=cell.cameras.compressed)
            for camera, topic in topics.cameras(self._cameras).items()
        }
        if not cell.cameras.on_trigger_line:
            topics.TRIGGER.subscribe(node, self._on_trigger)
            topics.CAPTURE_REQUEST.subscribe(node, self._on_request)
        every(node, _TICK_S, self._tick)

    def _on_trigger(self, trigger: String) -> None:
        """An id that has come before takes no new photos. pick decides whether it is a repeat."""
        if not self._node.active:
            return
        capture_id, problem = parse_id(trigger.data)
        if problem:
            self._publish(FrameSet(self._cameras, self._node.clock(), capture_id, objection=problem))
        elif capture_id in self._triggered:
            self._repeats.publish(String(data=capture_id))
        else:
            self._triggered.append(capture_id or str(uuid.uuid4()))
            self._photograph(self._triggered[-1])

    def _on_request(self, request: String) -> None:
        if self._node.active and request.data not in self._requested:
            self._requested.append(request.data)
            self._photograph(request.data)

    def _photograph(self, capture_id: str) -> None:
        assert isinstance(self._grouper, Requests)
        self._grouper.ask(capture_id, self._node.clock(), self._node.get_clock().now().nanoseconds)
        self._shutter.publish(String(data=capture_id))
        self._publish_finished()

    def _on_frame(self, camera: str, image: Any) -> None:
        if not self._node.active:
            return
        now = self._node.clock()
        self._health.hear(camera, now, frames.objection(image, camera, self._cameras[camera]))
        # An odd step visits every channel of a colour image.
        step = 1 + 2 * (len(image.data) // (2 * _CHECKSUM_SAMPLES))
        checksum = zlib.crc32(image.data[::step])
        self._grouper.add(Frame(camera, convert.nanoseconds(image.header.stamp), now, checksum, image))
        self._publish_finished()

    def _publish_finished(self) -> None:
        for group in self._grouper.close(self._node.clock()):
            if group.missing:
                self._health.await_frames(group.missing, group.opened)
            elif not group.objection:
                self._health.paired()
            self._publish(group)

    def _publish(self, group: FrameSet[Any]) -> None:
        images = []
        refusal = None
        try:
            images = self._images(group)
        except BadInputError as error:
            refusal = error.detached()
        answer = convert.answer(group.id, convert.stamp(group.stamp_ns), refusal, self._node.clock() - group.opened)
        self._captures.publish(answer)
        self._triplets.publish(Triplet(answer=answer, images=images))
        if group.id not in self._requested:
            self._unconfirmed.add(answer)

    def _images(self, group: FrameSet[Any]) -> list[Any]:
        if group.refusal:
            raise group.refusal
        age_ns = self._node.get_clock().now().nanoseconds - group.stamp_ns
        if group.stamp_ns and 2e9 * self._frames_s < age_ns < SAME_CLOCK_NS:
            raise BadInputError(f"the frames are {age_ns / 1e9:.0f} s old, or the cameras' clock is behind")
        images = []
        for camera, calibration in self._cameras.items():
            frame = group.frames[camera].pixels
            if problem := frames.objection(frame, camera, calibration):
                raise BadInputError(problem)
            image = frames.uncompressed(frame, camera)
            image.header.stamp = frame.header.stamp
            image.header.frame_id = topics.optical_frame(camera)
            images.append(image)
        return images

    def _tick(self) -> None:
        if not self._node.active:
            return
        self._publish_finished()
        for group in self._grouper.open[:1]:
            self._health.await_frames(group.missing, group.opened)
        now = self._node.clock()
        problems = {
            f"{camera} camera": self._health.problem(camera, now, published=feed.follow())
            for camera, feed in self._feeds.items()
        }
        for publisher in self._reports:
            publisher.publish(convert.diagnostics(self._node, problems))


def main() -> None:
    run_node("sync", SyncNode)
