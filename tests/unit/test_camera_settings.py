"""The cell file's section `cameras`, and a driver's calibration against the rig's."""

from pathlib import Path

import numpy as np
import pytest

from pickcell.config.cameras import Cameras
from pickcell.config.yaml_files import parse_yaml, validated
from pickcell.core.camera import Camera
from pickcell.core.errors import ConfigError
from pickcell.perception.sync.driver_info import DriverInfo

RIG = ("top", "Cam-2")
DISTORTION = np.array([-0.1, 0.02, 0, 0, 0])


def section(text):
    path = Path("cell.yaml")
    return validated(parse_yaml(text.encode(), path), Cameras, path)


@pytest.mark.parametrize(
    ("text", "mode", "topic", "info_topic"),
    [
        ("{}", "triggered", "cameras/top/image_raw", "cameras/top/camera_info"),
        ("compressed: true", "triggered", "cameras/top/image_raw/compressed", "cameras/top/camera_info"),
        ("devices: {TOP: {Type: USB-cam}}", "free_running", "cameras/top/image_raw", "cameras/top/camera_info"),
        (
            "devices: {top: {type: realsense}}",
            "free_running",
            "cameras/top/color/image_raw",
            "cameras/top/color/camera_info",
        ),
        ("{Mode: Triggered, devices: {top: {type: pylon, topic: /a}}}", "triggered", "/a", "/camera_info"),
        ("devices: {top: {topic: a/compressed, trigger_service: /b}}", "on_request", "a/compressed", "camera_info"),
    ],
)
def test_the_devices_give_the_mode_and_the_topics(text, mode, topic, info_topic):
    cameras = section(text)
    sources = cameras.sources(RIG)
    assert (cameras.mode, sources["top"].topic, sources["top"].info_topic) == (mode, topic, info_topic)
    assert sources["Cam-2"].raw_topic == "cameras/Cam_2/image_raw"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("devices: {top: {type: flir}}", "devices.top.type: .*'usb_cam'"),
        ("devices: {top: {topic: /cam-1/image}}", "devices.top.topic: '/cam-1/image' is no ROS name"),
        ("devices: {top: {topic: /kämera}}", "no ROS name"),
        ("devices: {top: {service: a}}", "devices.top.service is not a known key"),
        ("{mode: triggered, devices: {top: {trigger_service: a}}}", "needs the mode on_request"),
        ("mode: auto", "mode: .*'free_running'"),
        ("devices: {side: {}}", "no such camera in the rig: 'side'; choose from top, Cam-2"),
        ("devices: {top: {topic: cameras/Cam_2/image_raw}}", "top and Cam-2 have the same topic"),
    ],
)
def test_a_wrong_setting_is_named(text, cause):
    with pytest.raises((ConfigError, ValueError), match=cause):
        section(text).sources(RIG)


def matrix(focal, cx, cy):
    return np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]], float)


CAMERA = Camera(640, 480, matrix(800, 325, 236), np.zeros(3), np.eye(3), DISTORTION)


@pytest.mark.parametrize(
    "info",
    [
        DriverInfo(640, 480, CAMERA.matrix, DISTORTION),
        DriverInfo(640, 480, matrix(815, 321, 241), np.zeros(5), binning=(1, 1), region=(0, 0, 640, 480)),
        DriverInfo(2448, 2048, matrix(1600, 1250, 972), DISTORTION, binning=(2, 2), region=(600, 500, 1280, 960)),
    ],
    ids=["the same", "the factory's", "a binned region"],
)
def test_a_drivers_calibration_of_the_same_camera_agrees(info):
    assert info.is_calibrated
    assert info.mismatch(CAMERA) is None


@pytest.mark.parametrize(
    "info",
    [
        DriverInfo(0, 0, np.zeros((3, 3)), np.zeros(0)),
        DriverInfo(640, 480, np.zeros((3, 3)), np.zeros(5), binning=(2, 2)),
        DriverInfo(640, 480, np.eye(3), np.zeros(5)),
        DriverInfo(640, 480, np.full((3, 3), np.nan), np.zeros(5)),
        DriverInfo(640, 480, matrix(640, 320, 240), np.zeros(5)),
        DriverInfo(640, 480, matrix(525, 319.5, 239.5), np.zeros(0)),
        DriverInfo(640, 480, matrix(438.783367, 305.6, 243.7), DISTORTION),
    ],
)
def test_an_uncalibrated_driver_is_no_fault(info):
    assert info.mismatch(CAMERA) is None


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (DriverInfo(1280, 960, matrix(1600, 650, 472), DISTORTION), "is for 1280x960, but the rig for 640x480"),
        (DriverInfo(640, 480, CAMERA.matrix, DISTORTION, binning=(2, 2)), "is for 320x240 (with binning 2x2)"),
        (DriverInfo(640, 480, matrix(900, 325, 236), DISTORTION), "focal length of 900 px, but the rig 800 px"),
        (
            DriverInfo(1280, 960, matrix(800, 645, 476), DISTORTION, region=(280, 240, 640, 480)),
            "principal point 40 px from the rig's (with a region of 640x480 at 280, 240)",
        ),
    ],
)
def test_another_size_lens_or_region_is_named(info, cause):
    assert cause in info.mismatch(CAMERA)
