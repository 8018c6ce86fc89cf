"""Makes a capture of the cameras' frames of one trigger, and gives it its id."""

import time
import uuid
import zlib
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String

from pickcell.config.rig_file import load_rig
from pickcell.core.errors import BadInputError
from pickcell.perception.sync.camera_health import CameraHealth
from pickcell.perception.sync.frame_sets import SAME_CLOCK_NS, Frame, FrameSet, Grouper, Requests
from pickcell_msgs.msg import Answer, Triplet
from pickcell_nodes import convert, frames, topics
from pickcell_nodes.cameras import CameraFeed
from pickcell_nodes.runner import cell_parameter, path_parameter, run_node

_LONGEST_ID = 64
_REMEMBERED, _MOST_UNSTORED, _REPEATED_AT_ONCE = 1000, 50_000, 40


class Syncing:
    def __init__(self, node: Node, _: ExitStack) -> None:
        cell, self._node = cell_parameter(node), node
        self._cameras, mode = load_rig(path_parameter(node, "rig")).cameras, cell.cameras.mode
        kind = Grouper if mode == "triggered" else Requests
        self._grouper: Grouper[Any] = kind(self._cameras, cell.timeouts.frames_s, cell.cameras.within_s)
        self._watch = CameraHealth(self._cameras, time.monotonic(), free_running=mode == "free_running")
        self._frames_s = cell.timeouts.frames_s
        self._recent: dict[str, Answer] = {}
        self._unstored: dict[str, tuple[float, Answer]] = {}
        self._captures, self._triplets = topics.CAPTURE.publisher(node), topics.TRIPLET.publisher(node)
        self._again, self._shutter = topics.CAPTURE_AGAIN.publisher(node), topics.CAMERA_TRIGGER.publisher(node)
        self._health = [topic.publisher(node) for topic in (topics.CAMERA_HEALTH, topics.DIAGNOSTICS)]
        self._feeds = {
            view: CameraFeed(node, topic, partial(self._on_frame, view), compressed=cell.cameras.compressed)
            for view, topic in topics.cameras(self._cameras).items()
        }
        topics.CAPTURE_STORED.subscribe(node, lambda stored: self._unstored.pop(stored.data, None))
        if mode != "triggered":
            topics.TRIGGER.subscribe(node, self._on_trigger)
            topics.RECAPTURE.subscribe(node, lambda _: self._on_trigger(String()))
        node.create_timer(0.25, self._tick)

    def _on_trigger(self, trigger: String) -> None:
        """A trigger that is repeated takes no new photos."""
        name = trigger.data or str(uuid.uuid4())
        if len(name) > _LONGEST_ID or not name.isprintable():
            self._node.get_logger().error(f"a trigger is ignored: its id must be up to {_LONGEST_ID} printable letters")
        elif name in self._recent:
            self._again.publish(self._recent[name])
        elif isinstance(self._grouper, Requests) and all(group.id != name for group in self._grouper.open):
            self._grouper.ask(name, time.monotonic(), self._node.get_clock().now().nanoseconds)
            self._shutter.publish(String(data=name))
            self._publish_finished()

    def _on_frame(self, view: str, image: Any) -> None:
        self._watch.hear(view, now := time.monotonic(), frames.objection(image, view, self._cameras[view]))
        mark = zlib.crc32(image.data[:: 1 + 2 * (len(image.data) // 20_000)])
        self._grouper.add(Frame(view, convert.nanoseconds(image.header.stamp), now, mark, image))
        self._publish_finished()

    def _publish_finished(self) -> None:
        for group in self._grouper.close(now := time.monotonic()):
            images, refusal = [], None
            try:
                images = self._images(group)
            except BadInputError as error:
                refusal = error.detached()
            answer = convert.answer(group.id, convert.stamp(group.stamp_ns), refusal, now - group.opened)
            self._captures.publish(answer)
            self._triplets.publish(Triplet(answer=answer, images=images))
            self._recent[group.id], self._unstored[group.id] = answer, (now, answer)
            for memory, most in ((self._recent, _REMEMBERED), (self._unstored, _MOST_UNSTORED)):
                if len(memory) > most:
                    del memory[next(iter(memory))]

    def _images(self, group: FrameSet[Any]) -> list[Any]:
        if group.missing:
            self._watch.await_frames(group.missing, group.opened)
        elif not group.objection:
            self._watch.paired()
        if group.refusal:
            raise group.refusal
        if 2e9 * self._frames_s < (age := self._node.get_clock().now().nanoseconds - group.stamp_ns) < SAME_CLOCK_NS:
            raise BadInputError(f"the frames are {age / 1e9:.0f} s old, or the cameras' clock is behind")
        for view, frame in group.frames.items():
            if problem := frames.objection(frame.pixels, view, self._cameras[view]):
                raise BadInputError(problem)
        return [frames.uncompressed(group.frames[view].pixels, view) for view in self._cameras]

    def _tick(self) -> None:
        self._publish_finished()
        now = time.monotonic()
        for group in self._grouper.open[:1]:
            self._watch.await_frames(group.missing, group.opened)
        problems = {
            f"{view} camera": self._watch.problem(view, now, published=feed.follow())
            for view, feed in self._feeds.items()
        }
        for publisher in self._health:
            publisher.publish(convert.diagnostics(self._node, problems))
        # The pick node may have been down when a capture was announced.
        for announced, answer in islice(self._unstored.values(), _REPEATED_AT_ONCE):
            if now - announced > 1:
                self._again.publish(answer)


def main() -> None:
    run_node("sync", Syncing)
