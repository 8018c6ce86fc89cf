"""Listens to a camera's driver in the way that it publishes."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from pickcell.config.cameras import CameraSource
from pickcell.core.camera import Camera
from pickcell.perception.sync.driver_info import DriverInfo

_QUEUED_FRAMES = 4


@dataclass(frozen=True)
class Delivery:
    """When the middleware passed a frame on, by the system clocks of the two hosts."""

    sent_ns: int
    """0 if the middleware does not tell."""
    received_ns: int
    """Before the frame waited in this node's queue."""


class CameraFeed:
    """A reliable subscriber hears no best-effort publisher, and a best-effort one loses most large frames."""

    def __init__(
        self,
        node: Node,
        source: CameraSource,
        on_frame: Callable[[Any, Delivery], object],
        on_new_driver: Callable[[], object] = lambda: None,
        *,
        serialised: bool = False,
    ) -> None:
        """With `serialised`, `on_frame` gets each frame as bytes."""
        self._node = node
        self._source = source
        self._on_frame = on_frame
        self._on_new_driver = on_new_driver
        self._serialised = serialised
        self._drivers: set[bytes] = set()
        self.topic = node.resolve_topic_name(source.topic)
        self.is_best_effort = False
        self._subscription = self._subscribe()

    def follow(self) -> bool:
        """Adapts to the publisher, and tells whether there is one."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        drivers = {bytes(publisher.endpoint_gid) for publisher in publishers}
        if drivers - self._drivers:
            self._on_new_driver()
        self._drivers = drivers
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        is_best_effort = ReliabilityPolicy.BEST_EFFORT in offered
        if publishers and is_best_effort != self.is_best_effort:
            self.close()
            self.is_best_effort = is_best_effort
            self._subscription = self._subscribe()
        return bool(publishers)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self) -> Any:
        reliability = ReliabilityPolicy.BEST_EFFORT if self.is_best_effort else ReliabilityPolicy.RELIABLE
        quality = QoSProfile(depth=_QUEUED_FRAMES, reliability=reliability)
        kind = CompressedImage if self._source.compressed else Image
        return self._node.create_subscription(kind, self._source.topic, self._deliver, quality, raw=self._serialised)

    def _deliver(self, frame: Any, metadata: dict[str, Any]) -> None:
        received_ns = metadata["received_timestamp"] or time.time_ns()
        self._on_frame(frame, Delivery(metadata["source_timestamp"] or 0, received_ns))


class InfoFeed:
    """Keeps the newest `CameraInfo` of a driver. It is small, so best effort will do, which hears every publisher."""

    def __init__(self, node: Node, source: CameraSource) -> None:
        self.newest: CameraInfo | None = None
        self._node = node
        self._subscription = node.create_subscription(
            CameraInfo, source.info_topic, self._on_info, qos_profile_sensor_data
        )

    def mismatch(self, name: str, camera: Camera) -> str | None:
        """How the driver's calibration differs from that of the rig's camera."""
        difference = driver_info(self.newest).mismatch(camera) if self.newest else None
        return f"the {name} camera's CameraInfo {difference}" if difference else None

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _on_info(self, info: CameraInfo) -> None:
        self.newest = info


def driver_info(info: CameraInfo) -> DriverInfo:
    roi = info.roi
    region = (roi.x_offset, roi.y_offset, roi.width, roi.height)
    binning = (info.binning_x, info.binning_y)
    return DriverInfo(info.width, info.height, np.reshape(info.k, (3, 3)), np.array(info.d), binning, region)
