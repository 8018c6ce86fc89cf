"""Reads and writes lens files."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
import yaml
from pydantic import BeforeValidator, ConfigDict, NonNegativeInt, PositiveInt, model_validator

from pickcell.config.lens_formats import Keys, read_lenses
from pickcell.config.yaml_files import Name, Section, validated
from pickcell.core.arrays import Array
from pickcell.core.camera import LENS_MODELS, Camera
from pickcell.core.errors import ConfigError

_FISHEYE = ("equidistant", "equi", "fisheye")
_PINHOLE = ("plumb_bob", "rational_polynomial", "radtan", "radial-tangential", "pinhole", "none")
_OPENCV_COUNTS = (4, 5, 8, 12, 14)
"""How many coefficients OpenCV's pinhole lenses have. Each model extends the one before."""
_MAX_MATRIX_NUMBERS = 100
_MIN_FOCAL_IMAGE_WIDTHS = 0.1
_MAX_PRINCIPAL_POINT_OFFSET_SHARE = 0.2
"""From the image's centre, of its width or height."""


class _Lenient(Section):
    """Every key that counts is required, so a misspelt one is noticed, and other tools may add their own."""

    model_config = ConfigDict(extra="ignore")


def _flat(matrix: object) -> object:
    """A matrix is the list under `data`, a plain list, or a list of rows."""
    if isinstance(matrix, dict):
        matrix = next((value for key, value in matrix.items() if key.lower() == "data"), None)
    if not isinstance(matrix, list):
        return matrix
    if all(isinstance(row, list) and len(row) * len(matrix) <= _MAX_MATRIX_NUMBERS for row in matrix):
        return [number for row in matrix for number in row]
    return matrix


_Matrix = Annotated[list[float], BeforeValidator(_flat)]


class _Region(_Lenient):
    x_offset: NonNegativeInt
    y_offset: NonNegativeInt
    width: NonNegativeInt
    height: NonNegativeInt


class _CameraInfo(_Lenient):
    image_width: PositiveInt
    image_height: PositiveInt
    camera_matrix: _Matrix
    distortion_model: Name | None = None
    distortion_coefficients: _Matrix
    binning_x: NonNegativeInt = 0
    binning_y: NonNegativeInt = 0
    roi: _Region = _Region(x_offset=0, y_offset=0, width=0, height=0)

    @model_validator(mode="after")
    def _is_calibrated(self) -> Self:
        if len(self.camera_matrix) != 9:
            raise ValueError("camera_matrix needs 9 numbers")
        fx, _, cx, _, fy, cy, *_ = self.camera_matrix
        if min(fx, fy) < _MIN_FOCAL_IMAGE_WIDTHS * self.image_width:
            raise ValueError("camera_matrix holds no focal length in pixels: calibrate the camera")
        offset = max(abs(cx / self.image_width - 0.5), abs(cy / self.image_height - 0.5))
        if offset > _MAX_PRINCIPAL_POINT_OFFSET_SHARE:
            raise ValueError("camera_matrix has its centre far from the image's: is it for another resolution?")
        self._distortion()  # Raises if the coefficients do not suit the model.
        x, y, width, height = self._window
        if x + width > self.image_width or y + height > self.image_height:
            raise ValueError("roi reaches past the image: it counts pixels of the full sensor, as calibrated")
        if self.binning_x > width or self.binning_y > height:
            raise ValueError("the binning is larger than the image")
        return self

    def _distortion(self) -> Array:
        """As many coefficients as one of `LENS_MODELS` has."""
        numbers = self.distortion_coefficients
        model = self.distortion_model
        if model in _FISHEYE:
            if len(numbers) != LENS_MODELS["equidistant"]:
                raise ValueError(f"distortion_coefficients needs 4 numbers for {model}")
            return np.array(numbers)
        if model and model not in _PINHOLE:
            raise ValueError(f"distortion_model must be one of {', '.join(LENS_MODELS)}")
        if model in (None, "pinhole") and len(numbers) == LENS_MODELS["equidistant"] and any(numbers):
            raise ValueError(
                "4 distortion coefficients may be a fisheye's: add distortion_model: equidistant or plumb_bob, "
                "or in place of an ost.txt take the ost.yaml beside it"
            )
        no_distortion = model == "none" and not numbers
        if len(numbers) not in _OPENCV_COUNTS and not no_distortion:
            raise ValueError("distortion_coefficients needs 5 numbers for plumb_bob, or 8 for rational_polynomial")
        count = LENS_MODELS["rational_polynomial" if len(numbers) > LENS_MODELS["plumb_bob"] else "plumb_bob"]
        if any(numbers[count:]):
            raise ValueError("distortion_coefficients has thin prism or tilt terms: calibrate without those")
        padded = numbers + [0.0] * count
        return np.array(padded[:count])

    @property
    def _window(self) -> tuple[int, int, int, int]:
        roi = self.roi
        return roi.x_offset, roi.y_offset, roi.width or self.image_width, roi.height or self.image_height

    def camera(self, position: Array, table_from_camera: Array) -> Camera:
        """As in REP 104, the matrix is that of the full sensor; the region is cut out first, and then binned."""
        matrix = np.reshape(self.camera_matrix, (3, 3))
        distortion = self._distortion()
        full = Camera(self.image_width, self.image_height, matrix, position, table_from_camera, distortion)
        x, y, width, height = self._window
        binning_x = self.binning_x or 1
        binning_y = self.binning_y or 1
        whole_bins = full.cropped(x, y, width - width % binning_x, height - height % binning_y)
        return whole_bins.resized(width // binning_x, height // binning_y)


def load_camera(path: Path, name: str, position: Array, table_from_camera: Array) -> Camera:
    """Of a file with several lenses, `FILE#LENS` takes one. Otherwise the camera's `name` must tell which."""
    file_name, mark, wanted = path.name.rpartition("#")
    if mark and file_name and not path.exists():
        path = path.with_name(file_name)
        lenses = read_lenses(path)
        chosen = [keys for label, keys in lenses.items() if _is_called(wanted, label, keys)]
    else:
        lenses = read_lenses(path)
        chosen = [keys for label, keys in lenses.items() if len(lenses) == 1 or _is_called(name, label, keys)]
    has_one_unnamed_lens = "" in lenses
    if len(chosen) != 1 and has_one_unnamed_lens:
        raise ConfigError(f"{path}: it holds one lens, so leave out #{wanted}")
    if len(chosen) != 1:
        example = f"{path.name}#{next(iter(lenses))}"
        raise ConfigError(f"{path}: it holds {', '.join(lenses)}: say which is the {name} camera's, as in {example}")
    return validated(chosen[0], _CameraInfo, path).camera(position, table_from_camera)


def _is_called(name: str, label: str, keys: Keys) -> bool:
    """`left` is the lens `narrow_stereo/left`, and that of the topic `/left/image_raw`."""
    parts = f"{label}/{keys.get('camera_name', '')}".lower().split("/")
    return name.lower() == label.lower() or name.lower() in parts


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
