"""Reads, checks and writes rig files."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
import scipy
import yaml
from PIL import Image as PilImage
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from pickcell.arrays import Array, Image
from pickcell.errors import BadInputError, ConfigError
from pickcell.images import read_image
from pickcell.rig.camera import LENS_MODELS, Camera
from pickcell.yaml_files import Name, Section, Vector, read_yaml

VIEWS = ("top", "front", "rear")
_FARTHEST_M = 10
Corner = Literal["left", "right"]


class Face(Section):
    """A rectangle in an image."""

    turn_deg: float
    edges: list[float] = Field(min_length=4, max_length=4)
    """Left, top, right and bottom in pixels, once the image is turned about its middle to make it upright."""

    @property
    def width(self) -> float:
        return self.edges[2] - self.edges[0]

    @property
    def height(self) -> float:
        return self.edges[3] - self.edges[1]

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if min(self.width, self.height) <= 0:
            raise ValueError("the edges must be left, top, right and bottom")
        return self


class StandardPart(Section):
    size_mm: list[PositiveFloat] = Field(min_length=3, max_length=3)
    corner: Annotated[Corner, BeforeValidator(lambda text: str(text).lower())]
    top: Face
    rear: Face


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: dict[str, Camera]
    empty: dict[str, Image]
    standard_part: StandardPart | None = None
    """With one, sizes come from the ratio method, and the cameras are only nominal."""

    @property
    def focus(self) -> Array:
        """The point that is nearest to all three optical axes."""
        axes = [camera.table_from_camera[:, 2] for camera in self.cameras.values()]
        across = [np.eye(3) - np.outer(axis, axis) for axis in axes]
        pull = sum(matrix @ camera.position for matrix, camera in zip(across, self.cameras.values(), strict=True))
        return np.linalg.lstsq(np.sum(across, axis=0), pull, rcond=None)[0]

    @cached_property
    def digest(self) -> str:
        """Stands for the cameras' numbers and the empty views, however the files that hold them are spelt."""
        digest = hashlib.sha256(self.standard_part.model_dump_json().encode() if self.standard_part else b"")
        for view, camera in self.cameras.items():
            parts = (camera.matrix, camera.distortion, camera.position, camera.table_from_camera)
            digest.update(np.round(1e7 * np.concatenate(parts, axis=None)).astype("<i8").tobytes())
            digest.update(self.empty[view].tobytes())
        return digest.hexdigest()[:16]

    def check_size(self, view: str, image: Image, source: object) -> None:
        camera, (height, width) = self.cameras[view], image.shape[:2]
        if (width, height) != (camera.width, camera.height):
            calibrated = f"the {view} camera is calibrated for {camera.width}x{camera.height}"
            raise BadInputError(f"{source}: the image is {width}x{height}, but {calibrated}")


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


class _Mount(_Lenient):
    camera_info: Path
    empty: Path
    xyz: Vector
    quat_xyzw: tuple[float, float, float, float]

    @field_validator("camera_info", "empty", mode="before")
    @classmethod
    def _any_separator(cls, path: object) -> object:
        if not path:
            raise ValueError("names no file")
        return path.replace("\\", "/") if isinstance(path, str) else path

    @field_validator("xyz")
    @classmethod
    def _in_metres(cls, xyz: Vector) -> Vector:
        if max(map(abs, xyz)) > _FARTHEST_M:
            raise ValueError(f"over {_FARTHEST_M} m from the table: the unit is metres")
        if xyz[2] <= 0:
            raise ValueError("the camera is not above the table: z points up")
        return xyz

    @field_validator("quat_xyzw")
    @classmethod
    def _is_rotation(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs((length := np.linalg.norm(quaternion)) - 1) > 0.01:
            raise ValueError(f"not a rotation: its length is {length:.3g}, not 1")
        return quaternion


class _Mounts(_Lenient):
    top: _Mount
    front: _Mount
    rear: _Mount


class _RigFile(_Lenient):
    cameras: _Mounts
    standard_part: StandardPart | None = None


def _matrix_of(quat_xyzw: tuple[float, ...]) -> Array:
    """Importing SciPy's rotations would double the time that a command takes to start."""
    axis = np.array(quat_xyzw[:3])
    sine = float(np.linalg.norm(axis))
    return cv2.Rodrigues(axis * 2 * np.arctan2(sine, quat_xyzw[3]) / max(sine, 1e-300))[0]


def load_rig(path: Path) -> Rig:
    file = read_yaml(path, _RigFile)
    rig = Rig({}, {}, file.standard_part)
    for view, mount in file.cameras:
        info = read_yaml(path.parent / mount.camera_info, _CameraInfo)
        rig.cameras[view] = info.camera(np.array(mount.xyz), _matrix_of(mount.quat_xyzw))
        try:
            rig.empty[view] = read_image(path.parent / mount.empty)
            rig.check_size(view, rig.empty[view], path.parent / mount.empty)
        except BadInputError as error:
            raise ConfigError(f"{path}: cameras.{view}.empty: {error}") from None
    spot = rig.focus * (1, 1, 0)
    if blind := [view for view, camera in rig.cameras.items() if not camera.sees(spot)]:
        raise ConfigError(
            f"{path}: the cameras do not look at one spot on the table ({', '.join(blind)} cannot see it): "
            "check xyz, and that quat_xyzw has w last and is the optical frame's, with z ahead"
        )
    return rig


def save_rig(rig: Rig, path: Path) -> None:
    """Writes the rig file, with the lens files and the empty views beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mounts = {}
    for view, camera in rig.cameras.items():
        save_camera_info(camera, path.parent / f"{view}.yaml")
        PilImage.fromarray(rig.empty[view]).save(path.parent / f"{view}_empty.png", compress_level=1)
        mounts[view] = {
            "camera_info": f"{view}.yaml",
            "empty": f"{view}_empty.png",
            "xyz": camera.position.tolist(),
            "quat_xyzw": scipy.spatial.transform.Rotation.from_matrix(camera.table_from_camera).as_quat().tolist(),
        }
    part = {"standard_part": rig.standard_part.model_dump()} if rig.standard_part else {}
    path.write_text(yaml.safe_dump({"cameras": mounts} | part, sort_keys=False, default_flow_style=None))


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
