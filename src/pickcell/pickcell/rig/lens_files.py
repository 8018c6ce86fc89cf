"""Reads and writes lens files."""

from pathlib import Path
from typing import Self

import numpy as np
import yaml
from pydantic import ConfigDict, NonNegativeInt, PositiveInt, model_validator

from pickcell.arrays import Array
from pickcell.rig.camera import LENS_MODELS, Camera
from pickcell.yaml_files import Name, Section, read_yaml


class _Lenient(Section):
    """Every key that counts is required, so a misspelt one is noticed, and other tools may add their own."""

    model_config = ConfigDict(extra="ignore")


class _Matrix(_Lenient):
    data: list[float]


class _Region(_Lenient):
    x_offset: NonNegativeInt
    y_offset: NonNegativeInt
    width: NonNegativeInt
    height: NonNegativeInt


class _CameraInfo(_Lenient):
    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: _Matrix
    distortion_model: Name
    distortion_coefficients: _Matrix
    binning_x: NonNegativeInt = 0
    binning_y: NonNegativeInt = 0
    roi: _Region = _Region(x_offset=0, y_offset=0, width=0, height=0)

    @model_validator(mode="after")
    def _is_calibrated(self) -> Self:
        if len(self.camera_matrix.data) != 9:
            raise ValueError("camera_matrix needs 9 numbers")
        fx, _, cx, _, fy, cy, *_ = self.camera_matrix.data
        if min(fx, fy) < 0.1 * self.image_width:
            raise ValueError("camera_matrix holds no focal length in pixels: calibrate the camera")
        if max(abs(cx / self.image_width - 0.5), abs(cy / self.image_height - 0.5)) > 0.2:
            raise ValueError("camera_matrix has its centre far from the image's: is it for another resolution?")
        if (wanted := LENS_MODELS.get(self.distortion_model)) is None:
            raise ValueError(f"distortion_model must be one of {', '.join(LENS_MODELS)}")
        if len(self.distortion_coefficients.data) != wanted:
            raise ValueError(f"distortion_coefficients needs {wanted} numbers for {self.distortion_model}")
        x, y, width, height = self._window
        if x + width > self.image_width or y + height > self.image_height:
            raise ValueError("roi reaches past the image: it counts pixels of the full sensor, as calibrated")
        if self.binning_x > width or self.binning_y > height:
            raise ValueError("the binning is larger than the image")
        return self

    @property
    def _window(self) -> tuple[int, int, int, int]:
        roi = self.roi
        return roi.x_offset, roi.y_offset, roi.width or self.image_width, roi.height or self.image_height

    def camera(self, position: Array, table_from_camera: Array) -> Camera:
        """As in REP 104, the matrix is that of the full sensor; the region is cut out first, and then binned."""
        matrix, distortion = np.reshape(self.camera_matrix.data, (3, 3)), np.array(self.distortion_coefficients.data)
        full = Camera(self.image_width, self.image_height, matrix, position, table_from_camera, distortion)
        (x, y, width, height), across, down = self._window, self.binning_x or 1, self.binning_y or 1
        whole_bins = full.cropped(x, y, width - width % across, height - height % down)
        return whole_bins.resized(width // across, height // down)


def load_camera(path: Path, position: Array, table_from_camera: Array) -> Camera:
    return read_yaml(path, _CameraInfo).camera(position, table_from_camera)


def save_camera_info(camera: Camera, path: Path) -> None:
    info = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_name": path.stem,
        "camera_matrix": _matrix(camera.matrix),
        "distortion_model": camera.lens_model,
        "distortion_coefficients": _matrix(camera.distortion[None]),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(camera.matrix @ np.eye(3, 4)),
    }
    path.write_text(yaml.safe_dump(info, sort_keys=False, default_flow_style=None))


def _matrix(values: Array) -> dict[str, object]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
