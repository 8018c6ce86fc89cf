"""Listens to a running site's cameras for a few seconds. It publishes and calls nothing, so it makes no item."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from pickcell.config.cameras import Cameras, CameraSource
from pickcell.config.cell import Cell
from pickcell.config.rig import Rig
from pickcell.core.camera import Camera
from pickcell.core.errors import ConfigError
from pickcell.core.finding import Finding
from pickcell.perception.sync.cadence import Cadence
from pickcell.perception.sync.camera_clock import CameraClock
from pickcell.perception.sync.frame_sets import MAX_EARLY_S
from pickcell_nodes import convert, frames
from pickcell_nodes.cameras import CameraFeed, Delivery, InfoFeed, driver_info

_DISCOVERY_S = 5
_LISTEN_S = 4
"""Long enough to tell a stream of one frame a second from a trigger."""
_POLL_S = 0.1


@dataclass(frozen=True)
class _Heard:
    arrived_s: float
    lag_s: float | None
    """From its stamp to its arrival. None without a stamp."""
    age_s: float | None
    """As the sync node would judge it."""


class _Listener:
    def __init__(self, node: Node, name: str, source: CameraSource, camera: Camera, settings: Cameras) -> None:
        self.name = name
        self.heard: list[_Heard] = []
        self._node = node
        self._source = source
        self._camera = camera
        self._settings = settings
        self._clock = CameraClock(settings.latency_s, streams=settings.mode == "free_running")
        self._newest: Any = None
        self._info = InfoFeed(node, source)
        self.feed = CameraFeed(node, source, self._on_frame)

    def close(self) -> None:
        self.feed.close()
        self._info.close()

    def findings(self, *, is_published: bool) -> Iterator[Finding]:
        subject = f"{self.name} camera"
        if self._source.trigger_service:
            yield self._service(f"{subject} trigger", self._source.trigger_service)
        if not is_published:
            yield Finding(subject, False, f"nothing publishes {self.feed.topic}")
            return
        yield self._rate(f"{subject} rate")
        if self.heard:
            yield self._picture(f"{subject} frames")
            yield self._stamps(f"{subject} stamps")
        yield self._calibration(f"{subject} CameraInfo")

    def lag_s(self) -> float | None:
        lags = [one.lag_s for one in self.heard if one.lag_s is not None]
        return median(lags) if lags else None

    def _on_frame(self, frame: Any, delivery: Delivery) -> None:
        stamp_ns = convert.nanoseconds(frame.header.stamp)
        lag_s = (delivery.received_ns - stamp_ns) / 1e9 if stamp_ns else None
        age = self._clock.age(stamp_ns, delivery.received_ns, delivery.sent_ns)
        self._newest = frame
        self.heard.append(_Heard(delivery.received_ns / 1e9, lag_s, age.at_most_s))

    def _service(self, subject: str, service: str) -> Finding:
        """The ROS graph also lists a service that only has a client, so a client of its own must find the server."""
        client = self._node.create_client(Trigger, service)
        is_served = client.wait_for_service(_DISCOVERY_S)
        self._node.destroy_client(client)
        name = self._node.resolve_service_name(service)
        return Finding(subject, is_served, f"{name} is served" if is_served else f"nothing serves {name}")

    def _rate(self, subject: str) -> Finding:
        cadence = Cadence()
        has_streamed = False
        for one in self.heard:
            cadence.hear(one.arrived_s)
            has_streamed |= cadence.streams(one.arrived_s)
        if not has_streamed:
            count = f"{len(self.heard)} frames in {_LISTEN_S} s on {self.feed.topic}"
            if self._settings.mode == "free_running":
                return Finding(subject, False, f"{count}, but a free-running camera must send one a second or more")
            return Finding(subject, True, count if self.heard else f"{count}: trigger it to have its frames checked")
        rate_hz = (len(self.heard) - 1) / (self.heard[-1].arrived_s - self.heard[0].arrived_s)
        text = f"{rate_hz:.1f} frames a second on {self.feed.topic}"
        if self.feed.is_best_effort:
            text += ", by best effort, which loses large frames"
        objection = self._settings.objection_to_stream(self.name)
        return Finding(subject, not objection, f"{text}: {objection}" if objection else text)

    def _picture(self, subject: str) -> Finding:
        frame = self._newest
        if objection := frames.objection(frame, self.name, self._camera):
            return Finding(subject, False, objection)
        encoding = frame.encoding if isinstance(frame, Image) else f"compressed ({frame.format})"
        return Finding(subject, True, f"{encoding}, {self._camera.width}x{self._camera.height} as in the rig")

    def _stamps(self, subject: str) -> Finding:
        lag_s = self.lag_s()
        if lag_s is None:
            return Finding(subject, True, "none, so frames are dated by their arrival")
        text = f"{abs(lag_s):.3f} s {'before' if lag_s >= 0 else 'after'} the frames arrive"
        age_s = self.heard[-1].age_s
        if age_s is not None and age_s > max(MAX_EARLY_S, self._settings.latency_s):
            return Finding(subject, False, f"{text}: the frames are late, or the camera's clock is behind")
        if age_s is not None and self._settings.mode == "free_running":
            text += f", so a capture waits {age_s:.1f} s for a frame that is newer than its trigger"
        return Finding(subject, True, text)

    def _calibration(self, subject: str) -> Finding:
        info = self._info.newest
        if info is None:
            return Finding(subject, True, f"none came on {self._source.info_topic}; the cell uses the rig's lens")
        if not driver_info(info).is_calibrated:
            return Finding(subject, True, "the driver has no calibration; the cell uses the rig's lens")
        mismatch = self._info.mismatch(self.name, self._camera)
        if mismatch and not self._source.check_info:
            return Finding(subject, True, f"{mismatch}, which check_info lets pass")
        return Finding(subject, not mismatch, mismatch or "agrees with the rig")


def check_cameras(node: Node, cell: Cell, rig: Rig) -> Iterator[Finding]:
    """The node is in the cell's namespace, and spins in another thread."""
    try:
        sources = cell.camera_sources(rig.cameras)
    except ConfigError as error:
        yield Finding("cameras", False, str(error))
        return
    listeners = [_Listener(node, name, source, rig.cameras[name], cell.cameras) for name, source in sources.items()]
    published = _listen(listeners)
    for listener in listeners:
        yield from listener.findings(is_published=listener.name in published)
    yield from _skew(listeners, cell.cameras)


def _listen(listeners: list[_Listener]) -> set[str]:
    """Returns the cameras that have a publisher."""
    with ExitStack() as stack:
        for listener in listeners:
            stack.callback(listener.close)
        deadline = time.monotonic() + _DISCOVERY_S
        while len(_published(listeners)) < len(listeners) and time.monotonic() < deadline:
            time.sleep(_POLL_S)
        time.sleep(_LISTEN_S)
        return _published(listeners)


def _published(listeners: list[_Listener]) -> set[str]:
    return {listener.name for listener in listeners if listener.feed.follow()}


def _skew(listeners: list[_Listener], settings: Cameras) -> Iterator[Finding]:
    """Between the stamps of frames that arrive together."""
    lags = {listener.name: lag_s for listener in listeners if (lag_s := listener.lag_s()) is not None}
    if len(lags) < len(listeners):
        return
    earliest = max(lags, key=lambda name: lags[name])
    latest = min(lags, key=lambda name: lags[name])
    skew_s = lags[earliest] - lags[latest]
    if skew_s <= settings.within_s:
        yield Finding("camera skew", True, f"{1000 * skew_s:.0f} ms, so frames are paired by their stamps")
    else:
        text = f"{1000 * skew_s:.0f} ms between {earliest} and {latest}, so frames may be paired by their arrival"
        yield Finding("camera skew", True, text)
