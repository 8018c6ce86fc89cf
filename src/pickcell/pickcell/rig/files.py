"""Reads, checks and writes rig files."""

import hashlib
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path, PurePath
from typing import Annotated, Literal, Self

import cv2
import numpy as np
import scipy
import yaml
from PIL import Image as PilImage
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from pickcell.arrays import Array, Image
from pickcell.errors import BadInputError, ConfigError
from pickcell.images import SUFFIXES, read_image
from pickcell.rig.aim import measuring_cameras, meeting_point, sees_near
from pickcell.rig.camera import Camera
from pickcell.rig.lens_files import load_camera, save_camera_info
from pickcell.rig.names import FEWEST_CAMERAS, PAPER_CAMERAS, camera_names, in_rig_order
from pickcell.yaml_files import Section, Vector, read_yaml

_FARTHEST_M = 10
_NARROWEST_ZONE_MM = 20
_LEAST_LIKENESS = 0.7
"""Of a misspelt key to the right one. Two swapped letters of `empty` leave 0.8."""
_ITEM_REACH = 0.3
"""How far from its middle an item may reach, as a share of the measuring cameras' distance."""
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


@dataclass(frozen=True)
class Zone:
    """The part of the table where items stand: the least and the greatest x and y, in metres."""

    x: tuple[float, float]
    y: tuple[float, float]

    @property
    def middle(self) -> Array:
        return np.array([np.mean(self.x), np.mean(self.y), 0])


@dataclass(frozen=True)
class SizeRange:
    """The items that are measured, in metres."""

    least_length: float = 0.02
    least_height: float = 0.003
    longest: float = 1.2


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: dict[str, Camera]
    empty: dict[str, Image]
    """The empty table, from those cameras that have a photo of it."""
    standard_part: StandardPart | None = None
    """With one, sizes come from the ratio method, and the cameras are only nominal."""
    zone: Zone | None = None
    size_range: SizeRange = SizeRange()

    @cached_property
    def measuring(self) -> list[str]:
        """The cameras above the table that see the zone's middle, the most downward-looking first.

        The others give only barcodes.
        """
        return measuring_cameras(self.cameras, self.zone.middle if self.zone else None)

    @cached_property
    def focus(self) -> Array:
        """The point that is nearest to the measuring cameras' optical axes."""
        return meeting_point([camera for name, camera in self.cameras.items() if name in self.measuring])

    @cached_property
    def digest(self) -> str:
        """Stands for the rig's numbers and its empty views, however the files that hold them are spelt."""
        digest = hashlib.sha256(self.standard_part.model_dump_json().encode() if self.standard_part else b"")
        for name in in_rig_order(sorted(self.cameras, key=str.lower)):
            camera = self.cameras[name]
            parts = (camera.matrix, camera.distortion, camera.position, camera.table_from_camera)
            digest.update(np.round(1e7 * np.concatenate(parts, axis=None)).astype("<i8").tobytes())
            if name in self.empty:
                digest.update(self.empty[name].tobytes())
        if limits := _limits_mm(self):
            digest.update(repr(limits).encode())
        return digest.hexdigest()[:16]

    def check_size(self, view: str, image: Image, source: object) -> None:
        camera, (height, width) = self.cameras[view], image.shape[:2]
        if (width, height) != (camera.width, camera.height):
            calibrated = f"the {view} camera is calibrated for {camera.width}x{camera.height}"
            raise BadInputError(f"{source}: the image is {width}x{height}, but {calibrated}")


def _optional(value: object) -> object:
    return None if value in ("", "~", "null", "Null", "NULL") else value


def _file(path: object) -> object:
    if not path:
        raise ValueError("names no file")
    return path.replace("\\", "/") if isinstance(path, str) else path


def _span(ends_mm: tuple[float, float]) -> tuple[float, float]:
    low, high = sorted(ends_mm)
    if high - low < _NARROWEST_ZONE_MM:
        raise ValueError(f"under {_NARROWEST_ZONE_MM} mm wide: the unit is millimetres")
    if max(-low, high) > 1000 * _FARTHEST_M:
        raise ValueError(f"over {_FARTHEST_M} m from the table's origin")
    return low, high


_File = Annotated[Path, BeforeValidator(_file)]
_Span = Annotated[tuple[float, float], AfterValidator(_span)]


def _misspelt(key: str, value: object, absent: list[str]) -> str | None:
    """Which of the absent keys was meant. Apart from `empty` they hold several numbers, unlike a note `zone: A3`."""
    if "empty" in absent and isinstance(value, str) and PurePath(value).suffix.lower() in SUFFIXES:
        return "empty"
    fitting = [one for one in absent if (one == "empty") == isinstance(value, str)]
    sharing_a_word = [one for one in fitting if one.split("_")[0] in key.replace("-", "_").split("_")]
    return next(iter(get_close_matches(key, fitting, cutoff=_LEAST_LIKENESS) + sharing_a_word), None)


class _Open(Section):
    """Other tools may add their own keys, but none that looks like a misspelt or misplaced one of ours."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _ignores_nothing_of_ours(self) -> Self:
        absent = [key for key in type(self).model_fields if key not in self.model_fields_set]
        for key, value in (self.model_extra or {}).items():
            if isinstance(value, dict) and "camera_info" in map(str.lower, value):
                raise ValueError(f"{key} is a camera, so it belongs directly under cameras: check its indentation")
            if meant := _misspelt(key, value, absent):
                raise ValueError(f"{key} is not a known key: is it {meant}?")
            if key in _RigFile.model_fields:
                raise ValueError(f"{key} belongs to the whole rig: check its indentation")
        return self


class _Mount(_Open):
    camera_info: _File
    empty: Annotated[_File | None, BeforeValidator(_optional)] = None
    xyz: Vector
    quat_xyzw: tuple[float, float, float, float]

    @field_validator("xyz")
    @classmethod
    def _in_metres(cls, xyz: Vector) -> Vector:
        if max(map(abs, xyz)) > _FARTHEST_M:
            raise ValueError(f"over {_FARTHEST_M} m from the table: the unit is metres")
        return xyz

    @field_validator("quat_xyzw")
    @classmethod
    def _is_rotation(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs((length := np.linalg.norm(quaternion)) - 1) > 0.01:
            raise ValueError(f"not a rotation: its length is {length:.3g}, not 1")
        return quaternion


class _ZoneMm(Section):
    x: _Span
    y: _Span


class _RangeMm(Section):
    least_length: float = 1000 * SizeRange.least_length
    least_height: float = 1000 * SizeRange.least_height
    longest: float = Field(default=1000 * SizeRange.longest, le=1000 * _FARTHEST_M)

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if min(self.least_length, self.least_height, self.longest) < 1:
            raise ValueError("each limit is at least 1: the unit is millimetres")
        if max(self.least_length, self.least_height) >= self.longest:
            raise ValueError("longest must be more than least_length and least_height")
        return self


class _RigFile(_Open):
    cameras: dict[str, _Mount]
    standard_part: StandardPart | None = None
    zone_mm: Annotated[_ZoneMm | None, BeforeValidator(_optional)] = None
    range_mm: _RangeMm = _RangeMm()

    @field_validator("cameras")
    @classmethod
    def _are_well_named(cls, cameras: dict[str, _Mount]) -> dict[str, _Mount]:
        named = dict(zip(camera_names(cameras), cameras.values(), strict=True))
        return {name: named[name] for name in in_rig_order(named)}

    @model_validator(mode="after")
    def _suits_its_method(self) -> Self:
        with_empty = tuple(name for name, mount in self.cameras.items() if mount.empty)
        if self.standard_part and not tuple(self.cameras) == with_empty == PAPER_CAMERAS:
            raise ValueError("standard_part needs just the cameras top, front and rear, each with an empty view")
        return self


def _matrix_of(quat_xyzw: tuple[float, ...]) -> Array:
    """Importing SciPy's rotations would double the time that a command takes to start."""
    axis = np.array(quat_xyzw[:3])
    sine = float(np.linalg.norm(axis))
    return cv2.Rodrigues(axis * 2 * np.arctan2(sine, quat_xyzw[3]) / max(sine, 1e-300))[0]


def load_rig(path: Path | str) -> Rig:
    path = Path(path)
    file = read_yaml(path, _RigFile)
    cameras = {
        name: load_camera(path.parent / mount.camera_info, name, np.array(mount.xyz), _matrix_of(mount.quat_xyzw))
        for name, mount in file.cameras.items()
    }
    spans = {axis: (low / 1000, high / 1000) for axis, (low, high) in file.zone_mm or ()}
    zone = Zone(**spans) if spans else None
    size_range = SizeRange(**{key: mm / 1000 for key, mm in file.range_mm})
    rig = Rig(cameras, {}, file.standard_part, zone, size_range)
    for name, mount in file.cameras.items():
        if mount.empty:
            try:
                rig.empty[name] = read_image(path.parent / mount.empty)
                rig.check_size(name, rig.empty[name], path.parent / mount.empty)
            except BadInputError as error:
                raise ConfigError(f"{path}: cameras.{name}.empty: {error}") from None
    _check_aim(rig, path)
    return rig


def _check_aim(rig: Rig, path: Path) -> None:
    advice = "check xyz, with z up, and that quat_xyzw has w last and is the optical frame's, with z ahead"
    blind = [name for name in rig.cameras if name not in rig.measuring]
    if len(rig.measuring) < (len(rig.cameras) if rig.standard_part else FEWEST_CAMERAS):
        spot = "the middle of zone_mm" if rig.zone else "one spot on the table"
        raise ConfigError(
            f"{path}: too few cameras above the table look at {spot} ({', '.join(blind)} do not): {advice}"
        )
    middle = rig.zone.middle if rig.zone else rig.focus * (1, 1, 0)
    reach_m = _ITEM_REACH * float(
        np.median([np.linalg.norm(rig.cameras[one].position - middle) for one in rig.measuring])
    )
    if rig.zone:
        reach_m = max(reach_m, float(np.hypot(np.ptp(rig.zone.x), np.ptp(rig.zone.y))) / 2)
    if astray := [name for name in blind if not sees_near(rig.cameras[name], middle, reach_m)]:
        raise ConfigError(f"{path}: the other cameras look at an item, but {', '.join(astray)} cannot see it: {advice}")


def save_rig(rig: Rig, path: Path) -> None:
    """Writes the rig file, with the lens files and the empty views beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mounts = {}
    for name, camera in rig.cameras.items():
        files = {"camera_info": f"{name}.lens.yaml" if name.lower() == path.stem.lower() else f"{name}.yaml"}
        save_camera_info(camera, path.parent / files["camera_info"])
        if name in rig.empty:
            files["empty"] = f"{name}_empty.png"
            PilImage.fromarray(rig.empty[name]).save(path.parent / files["empty"], compress_level=1)
        turn = scipy.spatial.transform.Rotation.from_matrix(camera.table_from_camera)
        mounts[name] = files | {"xyz": camera.position.tolist(), "quat_xyzw": turn.as_quat().tolist()}
    part = {"standard_part": rig.standard_part.model_dump()} if rig.standard_part else {}
    content = {"cameras": mounts} | part | _limits_mm(rig)
    path.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None))


def _limits_mm(rig: Rig) -> dict[str, object]:
    """The keys `zone_mm` and `range_mm`, where they are not the default."""

    def mm(metres: float) -> float:
        return round(1000 * float(metres), 6)

    limits: dict[str, object] = {}
    if rig.zone:
        limits["zone_mm"] = {axis: [mm(end) for end in ends] for axis, ends in vars(rig.zone).items()}
    if rig.size_range != SizeRange():
        limits["range_mm"] = {key: mm(metres) for key, metres in vars(rig.size_range).items()}
    return limits
