"""Takes shadows and litter out of the masks. They lie in the table's plane, so all views show them at the same point.

A pixel is probably no item if another view sees the bare table there, in the same colour. This only weighs against the
network's own odds, since a dark item that overhangs its shadow passes the same test.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.perception.detection.maps import Maps

_NODES = 13
"""The map from one view to another is smooth, so it is computed on a grid this coarse."""
_LOWEST_RAY = 0.1
"""The sine of the angle below which a line of sight meets the table too far away to be of use."""
_CLEAR_OF_ITEM_PX = 2
_LEAST_TABLE_PX = 200
_SAME_COLOUR = 0.08
"""The difference in the logarithm of a channel at which two colours count as half alike."""
_PLAIN_TABLE = 0.1
"""What differs less from the table's usual colour proves nothing: a pale item matches a pale table at any height."""
_LOG_ODDS = 4
_LEAST_LOSS = 0.01
_OUTLINE_PX = 6
_ANOTHER_ANGLE = 0.87
"""The cosine of 30°."""
_SAME_PATTERN = 0.88
_MEAN = np.full((1, 3), 1 / 3, np.float32)


@dataclass(frozen=True)
class _Sight:
    camera: Camera
    maps: Maps
    colours: Array
    """Logarithms, on the grid of the maps."""
    bare: Array
    """Whether each pixel is clear of the mask."""


def without_flat_things(
    cameras: Mapping[str, Camera], frames: Mapping[str, Image], maps: Mapping[str, Maps]
) -> dict[str, Maps]:
    sights = {name: _sight(cameras[name], frames[name], one) for name, one in maps.items()}
    cleaned = {}
    for name, own in sights.items():
        points, on_table = _table_points(own)
        flat = np.zeros(own.bare.shape, np.float32)
        for other in sights.values():
            if other is not own:
                flat = np.maximum(flat, _likeness(own, other, points, on_table))
        weighed = own.maps.weighed(-_LOG_ODDS * flat)
        # Weighing blunts thin corners, so a mask that loses little else stays as it was.
        shrinks = cv2.countNonZero(weighed.mask) < (1 - _LEAST_LOSS) * cv2.countNonZero(own.maps.mask)
        cleaned[name] = weighed if shrinks else own.maps
    return cleaned


def lies_flat(cameras: Mapping[str, Camera], frames: Mapping[str, Image], name: str, maps: Maps) -> bool:
    """Whether a camera at another angle shows what the mask holds, outline included, at the same points."""
    own = _sight(cameras[name], frames[name], maps)
    points, on_table = _table_points(own)
    near = (maps.distance < _OUTLINE_PX * maps.zoom) & on_table
    pattern, middle = _pattern(own.colours)[near], points[_NODES // 2, _NODES // 2]
    for other, camera in cameras.items():
        directions = [(one.position - middle) / np.linalg.norm(one.position - middle) for one in (own.camera, camera)]
        if directions[0] @ directions[1] < _ANOTHER_ANGLE:
            seen = cv2.remap(frames[other], _enlarged(camera.project(points), own), None, cv2.INTER_LINEAR)
            theirs = _pattern(np.log(seen + np.float32(10)))[near]
            if np.vdot(pattern, theirs) > _SAME_PATTERN * np.linalg.norm(pattern) * np.linalg.norm(theirs):
                return True
    return False


def _pattern(colours: Array) -> Array:
    """Blurred, since a camera that looks aslant resolves less of the table."""
    return cv2.GaussianBlur(colours, (0, 0), 2) - cv2.blur(colours, (21, 21))


def _sight(camera: Camera, frame: Image, maps: Maps) -> _Sight:
    colours = np.log(cv2.blur(maps.picture_from(frame), (3, 3)) + np.float32(10))
    return _Sight(camera, maps, colours, (maps.distance > _CLEAR_OF_ITEM_PX * maps.zoom).view(np.uint8))


def _table_points(own: _Sight) -> tuple[Array, Array]:
    """Where the nodes' lines of sight meet the table, and for each pixel whether its own does."""
    height, width = own.bare.shape
    shares = (np.arange(_NODES) - 0.5) / (_NODES - 2)
    pixels = np.dstack(np.meshgrid(shares * width - 0.5, shares * height - 0.5))
    eye, rays = own.camera.position, own.camera.rays(own.maps.to_frame(pixels))
    falls = -rays[..., 2:]
    return eye + rays * eye[2] / np.maximum(falls, _LOWEST_RAY / 2), _enlarged(falls, own) > _LOWEST_RAY


def _enlarged(nodes: Array, own: _Sight) -> Array:
    """From the nodes, of which the outermost are beyond the window, to each pixel."""
    height, width = own.bare.shape
    steps = (_NODES - 2) / np.array([width, height])
    matrix = np.column_stack([np.diag(steps), 0.5 + steps / 2])
    return cv2.warpAffine(nodes.astype("f"), matrix, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _likeness(own: _Sight, other: _Sight, points: Array, on_table: Array) -> Array:
    """For each pixel, from 0 to 1, how surely the other view shows the same mark on the table there."""
    places = _enlarged(other.maps.from_frame(other.camera.project(points)), own)
    bare = (cv2.remap(other.bare, places, None, cv2.INTER_NEAREST) > 0) & on_table
    table = bare & (own.bare > 0)
    if np.count_nonzero(table) < _LEAST_TABLE_PX:
        return np.zeros(bare.shape, np.float32)
    difference = own.colours - cv2.remap(other.colours, places, None, cv2.INTER_LINEAR)
    exposure = np.median(difference[::4, ::4][table[::4, ::4]], axis=0)
    usual = np.median(own.colours[::4, ::4][table[::4, ::4]], axis=0)
    unlike_other = cv2.transform(np.square(difference - exposure), _MEAN) / _SAME_COLOUR**2
    unlike_table = cv2.transform(np.square(own.colours - usual), _MEAN) / _PLAIN_TABLE**2
    return bare / (1 + np.square(unlike_other)) * (1 - 1 / (1 + np.square(unlike_table)))
