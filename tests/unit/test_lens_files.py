"""Each kind of lens file must project points as OpenCV does with the numbers that went into it."""

import cv2
import numpy as np
import pytest
import yaml

from pickcell.config.lens_files import load_camera
from pickcell.core.errors import ConfigError

MATRIX = np.array([[420.5, 0, 325.25], [0, 418, 233], [0, 0, 1]])
PLUMB_BOB, FISHEYE = [-0.2, 0.05, 0.001, -0.002, 0.01], [0.03, -0.02, 0.004, 0.001]
RATIONAL = [0.5, -0.05, 0.001, 0, 0, 0.85, 0.05, -0.02]
POINTS = np.random.default_rng(0).uniform((-0.5, -0.4, 1), (0.5, 0.4, 2), (20, 3))


def load(path, name="top"):
    return load_camera(path, name, np.zeros(3), np.eye(3))


def assert_is_lens(camera, distortion):
    project = cv2.fisheye.projectPoints if distortion is FISHEYE else cv2.projectPoints
    expected = project(POINTS[None], np.zeros(3), np.zeros(3), MATRIX, np.array(distortion, float))[0].reshape(-1, 2)
    assert (camera.width, camera.height) == (640, 480)
    np.testing.assert_allclose(camera.project(POINTS), expected, atol=1e-6)


def ros(distortion, **model):
    matrices = {"camera_matrix": {"data": MATRIX.ravel().tolist()}, "distortion_coefficients": {"data": distortion}}
    return yaml.safe_dump({"image_width": 640, "image_height": 480} | matrices | model)


def kalibr(**cameras):
    usual = {"camera_model": "pinhole", "intrinsics": [420.5, 418, 325.25, 233], "resolution": [640, 480]}
    usual |= {"distortion_model": "radtan", "distortion_coeffs": PLUMB_BOB[:4]}
    return yaml.safe_dump({name: usual | keys for name, keys in cameras.items()})


def ost(distortion, name="narrow_stereo"):
    rows = "\n".join(" ".join(map(str, row)) for row in MATRIX)
    return (
        f"# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n[{name}]\n\ncamera matrix\n{rows}\n\n"
        f"distortion\n{' '.join(map(str, distortion))}\n\nrectification\n1 0 0\n0 1 0\n0 0 1\n\n"
    )


FILES = {
    "camera_model": (ros(PLUMB_BOB, camera_model="plumb_bob"), PLUMB_BOB),
    "camera_model fisheye": (ros(FISHEYE, camera_model="fisheye"), FISHEYE),
    "no model": (ros(PLUMB_BOB), PLUMB_BOB),
    "no k3": (ros(PLUMB_BOB[:4], distortion_model="plumb_bob"), PLUMB_BOB[:4]),
    "14 numbers": (ros(RATIONAL + [0] * 6, distortion_model="rational_polynomial"), RATIONAL),
    "radtan": (kalibr(cam0={}), PLUMB_BOB[:4]),
    "equidistant": (kalibr(cam0={"distortion_model": "equidistant", "distortion_coeffs": FISHEYE}), FISHEYE),
    "none": (kalibr(cam0={"distortion_model": "none", "distortion_coeffs": []}), [0] * 5),
    "ost": (ost(PLUMB_BOB), PLUMB_BOB),
    "ost rational": (ost(RATIONAL), RATIONAL),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", FILES)
def test_files_of_ros_and_kalibr(tmp_path, kind, encoding):
    text, distortion = FILES[kind]
    (tmp_path / "lens").write_text(text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    assert_is_lens(load(tmp_path / "lens"), distortion)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(
    ("matrix_key", "distortion_key", "distortion"),
    [
        ("camera_matrix", "distortion_coefficients", PLUMB_BOB),
        ("cameraMatrix", "distCoeffs", RATIONAL),
        ("K", "D", FISHEYE),
    ],
)
def test_files_that_opencv_writes(tmp_path, suffix, matrix_key, distortion_key, distortion):
    file = cv2.FileStorage(path := tmp_path / f"lens.{suffix}", cv2.FILE_STORAGE_WRITE)
    file.write("calibration_time", "Mon 5 Jan 10:00:00 2026")
    file.write("image_width", 640)
    file.write("image_height", 480)
    file.write("fisheye_model", int(distortion is FISHEYE))
    file.write(matrix_key, MATRIX)
    file.write(distortion_key, np.array(distortion)[:, None])
    file.release()
    assert_is_lens(load(path), distortion)


def test_the_header_of_opencv_4_and_a_size_as_a_list(tmp_path):
    (tmp_path / "a.yml").write_text(
        f"%YAML:1.0\n---\nimageSize: [640, 480]\nmtx: {MATRIX.tolist()}\n"
        f"dist: !!opencv-matrix\n  dt: d\n  data: {PLUMB_BOB}"
    )
    assert_is_lens(load(tmp_path / "a.yml"), PLUMB_BOB)


def test_one_of_several_lenses_is_chosen_by_name_and_never_guessed(tmp_path):
    other = {"distortion_coeffs": [0.1, 0, 0, 0], "rostopic": "/rear/image_raw"}
    (tmp_path / "chain.yaml").write_text(kalibr(cam0=other, cam1={"rostopic": "/cameras/top/image_raw"}))
    (tmp_path / "ost.txt").write_text(ost(RATIONAL, "narrow_stereo/left") + ost(PLUMB_BOB, "narrow_stereo/right"))
    assert_is_lens(load(tmp_path / "chain.yaml", "top"), PLUMB_BOB[:4])
    assert_is_lens(load(tmp_path / "chain.yaml#cam1", "rear"), PLUMB_BOB[:4])
    assert_is_lens(load(tmp_path / "ost.txt#left"), RATIONAL)
    assert_is_lens(load(tmp_path / "ost.txt", "right"), PLUMB_BOB)
    with pytest.raises(ConfigError, match=r"cam0, cam1: say which is the front camera's, as in chain\.yaml#cam0"):
        load(tmp_path / "chain.yaml", "front")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ros(FISHEYE), "may be a fisheye's"),
        (ost(FISHEYE), "may be a fisheye's"),
        (ros([*RATIONAL, 0.01, 0, 0, 0]), "thin prism"),
        (kalibr(cam0={"camera_model": "omni"}), "must be pinhole"),
        (kalibr(cam0={"distortion_model": "fov"}), "must be one of"),
        (ost(PLUMB_BOB).replace("420.5", "420,5"), "camera_matrix.1: .* valid number"),
        (ost(PLUMB_BOB)[:60], "missing"),
        (f"K: {MATRIX.tolist()}\nD: {PLUMB_BOB}", "image_width is missing"),
        ("<opencv_storage><K>", "no element found"),
        ("words", "not a lens file"),
    ],
    ids=lambda value: value[:12],
)
def test_a_lens_that_cannot_be_told_or_modelled_is_refused(tmp_path, text, message):
    (tmp_path / "lens").write_text(text)
    with pytest.raises(ConfigError, match=f"lens: .*{message}"):
        load(tmp_path / "lens")
