"""Stand-ins for usb_cam 0.8.1, pylon 2.0.8 and realsense2_camera 4.55.1, after those drivers' sources.

Each is set up by its file in `config/cameras`, and publishes on the driver's topics, with its quality of service, its
encoding, its stamps and its `CameraInfo`. It photographs a grey table, whose brightness tells the items apart.
"""

import queue
import threading
import time
from contextlib import suppress

import numpy as np
import yaml
from rclpy.qos import QoSProfile, qos_profile_system_default
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from pickcell_nodes import convert
from tests.support.stand import CONFIG

_LATENCY_S = 0.1


class Table:
    brightness = 0


class _Driver:
    file: str
    declared: dict[str, type]
    """Of the parameters that the real driver declares, those that matter here. It refuses a value of another type."""

    def __init__(self, node, table, camera, prefix, quality, **overrides):
        self.parameters = yaml.safe_load((CONFIG / "cameras" / self.file).read_text())["/**"]["ros__parameters"]
        self.parameters |= overrides
        assert {name: type(value) for name, value in self.parameters.items()}.items() <= self.declared.items()
        self.table = table
        self.size = {"width": camera.width, "height": camera.height}
        self.info = CameraInfo(**self.size)
        self.images = node.create_publisher(Image, f"{prefix}/image_raw", quality)
        self._infos = node.create_publisher(CameraInfo, f"{prefix}/camera_info", 10)
        self._node = node
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        self._node.destroy_publisher(self.images)
        self._node.destroy_publisher(self._infos)

    def _run(self):
        while not self._stopping.is_set():
            started = time.monotonic()
            self._grab()
            self._stopping.wait(started + 1 / self._rate_hz() - time.monotonic())

    def _publish(self, brightness, encoding, stamp_ns):
        time.sleep(_LATENCY_S)
        pixel = {"yuv422_yuy2": [16 + round(brightness * 219 / 255), 128], "bayer_rggb8": [brightness]}[encoding]
        data = bytes(pixel) * self.size["width"] * self.size["height"]
        frame = Image(**self.size, encoding=encoding, step=len(pixel) * self.size["width"], data=data)
        frame.header.stamp = convert.stamp(stamp_ns)
        self.images.publish(frame)
        self._infos.publish(self.info)


class UsbCam(_Driver):
    """Its stamps are early by the fraction of the second at which it was started."""

    file = "usb_cam.yaml"
    declared = (
        dict.fromkeys(["image_width", "image_height", "brightness", "exposure", "white_balance"], int)
        | dict.fromkeys(["pixel_format", "io_method", "camera_info_url"], str)
        | dict.fromkeys(["autofocus", "autoexposure", "auto_white_balance"], bool)
        | {"framerate": float}
    )

    def __init__(self, node, table, name, camera, early_s):
        super().__init__(node, table, camera, f"cameras/{name}", QoSProfile(depth=100))
        self._early_ns = round(early_s * 1e9)

    def _rate_hz(self):
        return self.parameters["framerate"]

    def _grab(self):
        stamp_ns = time.time_ns() - self._early_ns
        self._publish(self.table.brightness, {"yuyv": "yuv422_yuy2"}[self.parameters["pixel_format"]], stamp_ns)


class Pylon(_Driver):
    """While it has a subscriber it notes the time, fires a software trigger, and waits for the oldest queued frame.

    On a trigger line, its own trigger does nothing. Its service fires one too, whose frame joins that queue.
    """

    file = "pylon.yaml"
    declared = (
        dict.fromkeys(["startup_user_set", "image_encoding", "camera_info_url"], str)
        | dict.fromkeys(["frame_rate", "exposure", "gain"], float)
        | {"grab_timeout": int}
    )

    def __init__(self, node, table, name, camera, *, on_line=False):
        user_set = {"startup_user_set": "UserSet1"} if on_line else {}
        super().__init__(node, table, camera, f"cameras/{name}", QoSProfile(depth=10), **user_set)
        self.service_calls = 0
        self._exposed = queue.Queue()
        node.create_service(Trigger, f"cameras/{name}/execute_software_trigger", self._on_service)

    def expose(self):
        self._exposed.put(self.table.brightness)

    def _on_service(self, _, response):
        self.service_calls += 1
        self._software_trigger()
        response.success = True
        response.message = "done"
        return response

    def _software_trigger(self):
        if self.parameters["startup_user_set"] == "Default":
            self.expose()

    def _rate_hz(self):
        return self.parameters["frame_rate"]

    def _grab(self):
        if not self.images.get_subscription_count():
            return
        stamp_ns = time.time_ns()
        self._software_trigger()
        with suppress(queue.Empty):
            brightness = self._exposed.get(timeout=self.parameters["grab_timeout"] / 1000)
            self._publish(brightness, self.parameters["image_encoding"], stamp_ns)


class RealSense(_Driver):
    """Its stamps are true, and it publishes the factory's calibration, which has no distortion."""

    file = "realsense.yaml"
    declared = (
        dict.fromkeys(["rgb_camera.color_profile", "rgb_camera.color_format", "color_qos"], str)
        | dict.fromkeys(["rgb_camera.enable_auto_exposure", "publish_tf", "enable_color", "enable_depth"], bool)
        | dict.fromkeys(["enable_infra", "enable_infra1", "enable_infra2", "enable_gyro", "enable_accel"], bool)
    )

    def __init__(self, node, table, name, camera, color_qos="DEFAULT"):
        quality = {"DEFAULT": QoSProfile(depth=10), "SYSTEM_DEFAULT": qos_profile_system_default}[color_qos]
        super().__init__(node, table, camera, f"cameras/{name}/color", quality, color_qos=color_qos)
        factory = camera.matrix * np.array([[1.01, 1, 1.02], [1, 1.01, 0.98], [1, 1, 1]])
        self.info = CameraInfo(**self.size, k=factory.ravel(), d=[0.0] * 5, distortion_model="plumb_bob")

    def _rate_hz(self):
        return int(self.parameters["rgb_camera.color_profile"].split("x")[2])

    def _grab(self):
        stamp_ns = time.time_ns()
        encoding = {"YUYV": "yuv422_yuy2"}[self.parameters["rgb_camera.color_format"]]
        self._publish(self.table.brightness, encoding, stamp_ns)
