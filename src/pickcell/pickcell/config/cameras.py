"""The cell file's section on the cameras: their drivers, and how a capture is taken."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pickcell.config.yaml_files import LOWER_CASE, Section, check_choice
from pickcell.core.camera_names import camera_name, topic_name

Mode = Literal["triggered", "on_request", "free_running"]
_TRIGGERED_WITHIN_MS = 20
_FREE_RUNNING_WITHIN_MS = 120
_IMAGE_TOPICS = {"image": "image_raw", "usb_cam": "image_raw", "pylon": "image_raw", "realsense": "color/image_raw"}
"""By the driver's type, below `cameras/CAMERA`."""
_COMPRESSED = "/compressed"
_ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_LONGEST_ROS_NAME = 200
"""DDS allows 255 characters, with the namespace and what ROS adds."""


def _ros_name(name: str) -> str:
    if not _ROS_NAME.fullmatch(name) or len(name) > _LONGEST_ROS_NAME:
        raise ValueError(f"'{name}' is no ROS name: write it as `ros2 topic list` or `ros2 service list` does")
    return name


_RosName = Annotated[str, AfterValidator(_ros_name)]


class CameraDevice(Section):
    type: Annotated[Literal["image", "usb_cam", "pylon", "realsense"], LOWER_CASE] = "image"
    """`image` is any driver. The others stream unless they are set up otherwise."""
    topic: _RosName | None = None
    compressed: bool | None = None
    trigger_service: _RosName | None = None
    check_info: bool = True


@dataclass(frozen=True)
class CameraSource:
    """One camera's settings, with the defaults filled in."""

    raw_topic: str
    compressed: bool
    trigger_service: str | None
    check_info: bool

    @property
    def topic(self) -> str:
        return self.raw_topic + _COMPRESSED if self.compressed else self.raw_topic

    @property
    def info_topic(self) -> str:
        """Beside the image's, as image_transport has it."""
        parent, slash, _ = self.raw_topic.rpartition("/")
        return f"{parent}{slash}camera_info"


class Cameras(Section):
    given_mode: Annotated[Annotated[Mode, LOWER_CASE] | None, Field(alias="mode")] = None
    compressed: bool = False
    within_ms: Annotated[float, Field(ge=1, le=500)] | None = None
    latency_ms: Annotated[float, Field(ge=0, le=5000)] = 300
    """The longest time from a streaming camera's exposure to the frame's arrival, where no stamp shows a longer one."""
    devices: dict[Annotated[str, AfterValidator(camera_name)], CameraDevice] = Field(default_factory=dict)

    @property
    def mode(self) -> Mode:
        if self.given_mode:
            return self.given_mode
        if self._has_service:
            return "on_request"
        if any(device.type != "image" for device in self.devices.values()):
            return "free_running"
        return "triggered"

    @property
    def within_s(self) -> float:
        """How far apart the stamps of one capture's frames may be."""
        default_ms = _FREE_RUNNING_WITHIN_MS if self.mode == "free_running" else _TRIGGERED_WITHIN_MS
        return (self.within_ms or default_ms) / 1000

    @property
    def latency_s(self) -> float:
        return self.latency_ms / 1000

    @property
    def on_trigger_line(self) -> bool:
        """The cameras fire by themselves, and the cell cannot ask for a capture."""
        return self.mode == "triggered"

    def objection_to_stream(self, camera: str) -> str | None:
        """What is wrong if this camera sends frame after frame without being asked."""
        streams = f"the {camera} camera streams"
        if self.on_trigger_line:
            return f"{streams}, but cameras.mode is triggered: trigger it by a line, or set the mode to free_running"
        if camera in self.devices and self.devices[camera].trigger_service:
            # Each call would leave one more frame in the driver's queue, to come out late with a new stamp.
            return f"{streams}, but has a trigger_service: remove that, and set cameras.mode to free_running"
        return None

    def sources(self, rig_cameras: Collection[str]) -> dict[str, CameraSource]:
        """Of each of the rig's cameras. Raises `ValueError` unless the devices suit the rig."""
        for name in self.devices:
            check_choice("cameras.devices", "camera in the rig", name, rig_cameras)
        sources = {name: self._source(name) for name in rig_cameras}
        owners: dict[str, str] = {}
        for name, source in sources.items():
            owner = owners.setdefault(source.raw_topic, name)
            if owner != name:
                raise ValueError(f"cameras.devices: {owner} and {name} have the same topic, {source.raw_topic}")
        return sources

    def _source(self, name: str) -> CameraSource:
        device = self.devices.get(name, CameraDevice())
        topic = device.topic or f"cameras/{topic_name(name)}/{_IMAGE_TOPICS[device.type]}"
        compressed = self.compressed if device.compressed is None else device.compressed
        return CameraSource(
            raw_topic=topic.removesuffix(_COMPRESSED),
            compressed=compressed or topic.endswith(_COMPRESSED),
            trigger_service=device.trigger_service,
            check_info=device.check_info,
        )

    @property
    def _has_service(self) -> bool:
        return any(device.trigger_service for device in self.devices.values())

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self._has_service and self.mode != "on_request":
            raise ValueError("a trigger_service needs the mode on_request")
        return self
