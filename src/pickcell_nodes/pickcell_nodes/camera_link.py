"""The sync node's end of one camera: it dates the frames, and checks the driver against the rig."""

import time
import zlib
from collections.abc import Callable
from typing import Any

from pickcell.config.cameras import CameraSource
from pickcell.perception.sync.camera_clock import CameraClock
from pickcell.perception.sync.frame_sets import Frame
from pickcell_nodes import convert
from pickcell_nodes.cameras import CameraFeed, Delivery, InfoFeed
from pickcell_nodes.lifecycle import CellNode

_CHECKSUM_SAMPLES = 10_000
"""About so many of a frame's bytes tell it from another."""


class CameraLink:
    def __init__(
        self,
        node: CellNode,
        name: str,
        source: CameraSource,
        on_frame: Callable[[Frame[Any]], object],
        on_new_driver: Callable[[str], object],
    ) -> None:
        self._node = node
        self._name = name
        self._on_frame = on_frame
        self._on_new_driver = on_new_driver
        self._is_simulated = node.site.value("use_sim_time")
        self._clock = self._new_clock()
        self._info = InfoFeed(node, source) if source.check_info else None
        self.feed = CameraFeed(node, source, self._on_image, self._forget_driver)
        self._has_had_driver = False

    def mismatch(self) -> str | None:
        return self._info.mismatch(self._name, self._node.site.rig.cameras[self._name]) if self._info else None

    def _new_clock(self) -> CameraClock:
        settings = self._node.site.cell.cameras
        return CameraClock(settings.latency_s, streams=settings.mode == "free_running")

    def _forget_driver(self) -> None:
        """What is known when the first driver is noticed has come from that one."""
        if self._has_had_driver:
            self._clock = self._new_clock()
            self._on_new_driver(self._name)
            if self._info:
                self._info.newest = None
        self._has_had_driver = True

    def _on_image(self, image: Any, delivery: Delivery) -> None:
        if not self._node.active:
            return
        arrived = self._node.clock()
        if self._is_simulated:
            delivery = Delivery(0, self._node.get_clock().now().nanoseconds)
        else:
            arrived -= max(0, time.time_ns() - delivery.received_ns) / 1e9
        stamp_ns = convert.nanoseconds(image.header.stamp)
        age = self._clock.age(stamp_ns, delivery.received_ns, delivery.sent_ns)
        # An odd step visits every channel of a colour image.
        step = 1 + 2 * (len(image.data) // (2 * _CHECKSUM_SAMPLES))
        checksum = zlib.crc32(image.data[::step])
        self._on_frame(Frame(self._name, stamp_ns, arrived, checksum, image, age))
