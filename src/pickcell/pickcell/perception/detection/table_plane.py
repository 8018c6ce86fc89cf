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
from pickcell.perception.detection.photometry import log_intensity

_GRID_NODES = 13
"""The warp from one view to another is smooth, so it is computed on a grid this coarse."""
_MIN_DESCENT_SINE = 0.1
"""A flatter ray meets the table too far away to be of use."""
_MIN_NODE_DESCENT_SINE = _MIN_DESCENT_SINE / 2
_SMOOTHING_WINDOW_PX = (3, 3)
_CHANNEL_MEAN = np.full((1, 3), 1 / 3, np.float32)

_ITEM_MARGIN_MASK_PX = 2
_MIN_TABLE_AREA_PX = 200
_MEDIAN_STRIDE = 4
_SAME_COLOUR_LOG_DIFFERENCE = 0.08
"""At this difference, two colours count as half alike."""
_PLAIN_TABLE_LOG_DIFFERENCE = 0.1
"""What differs less from the table's usual colour proves nothing: a pale item matches a pale table at any height."""
_FLAT_LOG_ODDS = -4
_MIN_LOST_SHARE = 0.01
"""Weighing blunts thin corners, so a mask that loses less stays as it was."""

_SURROUNDINGS_MASK_PX = 6
_MAX_BASELINE_COSINE = 0.87
"""Two cameras must see the point from 30° apart."""
_MIN_FLAT_CORRELATION = 0.88
_TEXTURE_SIGMA_PX = 2
"""A camera that looks aslant resolves less of the table."""
_BACKGROUND_WINDOW_PX = (21, 21)


@dataclass(frozen=True)
class _TableView:
    camera: Camera
    maps: Maps
    log_colours: Array
    """On the grid of the maps."""
    background: Array
    """1 where a pixel is clear of the mask."""


def without_flat_things(
    cameras: Mapping[str, Camera], frames: Mapping[str, Image], maps: Mapping[str, Maps]
) -> dict[str, Maps]:
    views = {name: _table_view(cameras[name], frames[name], one) for name, one in maps.items()}
    cleaned = {}
    for name, own in views.items():
        nodes, hits_table = _table_nodes(own)
        flatness = np.zeros(own.background.shape, np.float32)
        for other in views.values():
            if other is not own:
                flatness = np.maximum(flatness, _flatness(own, other, nodes, hits_table))
        weighed = own.maps.weighed(_FLAT_LOG_ODDS * flatness)
        shrinks = cv2.countNonZero(weighed.mask) < (1 - _MIN_LOST_SHARE) * cv2.countNonZero(own.maps.mask)
        cleaned[name] = weighed if shrinks else own.maps
    return cleaned


def lies_flat(cameras: Mapping[str, Camera], frames: Mapping[str, Image], name: str, maps: Maps) -> bool:
    """Whether a camera at another angle shows the mask's content and outline at the same points of the table."""
    own = _table_view(cameras[name], frames[name], maps)
    nodes, hits_table = _table_nodes(own)
    compared = (maps.distance < _SURROUNDINGS_MASK_PX * maps.zoom) & hits_table
    texture = _texture(own.log_colours)[compared]
    centre = nodes[_GRID_NODES // 2, _GRID_NODES // 2]
    for other, camera in cameras.items():
        if _direction(centre, own.camera) @ _direction(centre, camera) < _MAX_BASELINE_COSINE:
            warped = cv2.remap(frames[other], _upsampled(camera.project(nodes), own), None, cv2.INTER_LINEAR)
            theirs = _texture(log_intensity(warped))[compared]
            if np.vdot(texture, theirs) > _MIN_FLAT_CORRELATION * np.linalg.norm(texture) * np.linalg.norm(theirs):
                return True
    return False


def _direction(point: Array, camera: Camera) -> Array:
    to_camera = camera.position - point
    return to_camera / np.linalg.norm(to_camera)


def _texture(log_colours: Array) -> Array:
    """Band-pass filtered."""
    return cv2.GaussianBlur(log_colours, (0, 0), _TEXTURE_SIGMA_PX) - cv2.blur(log_colours, _BACKGROUND_WINDOW_PX)


def _table_view(camera: Camera, frame: Image, maps: Maps) -> _TableView:
    log_colours = log_intensity(cv2.blur(maps.picture_from(frame), _SMOOTHING_WINDOW_PX))
    background = maps.distance > _ITEM_MARGIN_MASK_PX * maps.zoom
    return _TableView(camera, maps, log_colours, background.view(np.uint8))


def _table_nodes(own: _TableView) -> tuple[Array, Array]:
    """Where the rays of the grid's nodes meet the table, and for each pixel whether its own ray does."""
    height, width = own.background.shape
    shares = (np.arange(_GRID_NODES) - 0.5) / (_GRID_NODES - 2)
    pixels = np.dstack(np.meshgrid(shares * width - 0.5, shares * height - 0.5))
    origin = own.camera.position
    rays = own.camera.rays(own.maps.to_frame(pixels))
    descent = -rays[..., 2:]
    nodes = origin + rays * origin[2] / np.maximum(descent, _MIN_NODE_DESCENT_SINE)
    return nodes, _upsampled(descent, own) > _MIN_DESCENT_SINE


def _upsampled(at_nodes: Array, own: _TableView) -> Array:
    """Interpolates from the nodes, of which the outermost are beyond the window, to each pixel."""
    height, width = own.background.shape
    nodes_per_pixel = (_GRID_NODES - 2) / np.array([width, height])
    node_from_pixel = np.column_stack([np.diag(nodes_per_pixel), 0.5 + nodes_per_pixel / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(at_nodes.astype(np.float32), node_from_pixel, (width, height), flags=flags)


def _flatness(own: _TableView, other: _TableView, nodes: Array, hits_table: Array) -> Array:
    """For each pixel, from 0 to 1, how surely the other view shows the same mark on the table there."""
    in_other = _upsampled(other.maps.from_frame(other.camera.project(nodes)), own)
    table_in_other = (cv2.remap(other.background, in_other, None, cv2.INTER_NEAREST) > 0) & hits_table
    table_in_both = table_in_other & (own.background > 0)
    if np.count_nonzero(table_in_both) < _MIN_TABLE_AREA_PX:
        return np.zeros(table_in_both.shape, np.float32)

    difference = own.log_colours - cv2.remap(other.log_colours, in_other, None, cv2.INTER_LINEAR)
    exposure_difference = _median_within(difference, table_in_both)
    table_colour = _median_within(own.log_colours, table_in_both)
    like_other = _similarity(difference - exposure_difference, _SAME_COLOUR_LOG_DIFFERENCE)
    like_table = _similarity(own.log_colours - table_colour, _PLAIN_TABLE_LOG_DIFFERENCE)
    return np.where(table_in_other, like_other * (1 - like_table), 0)


def _median_within(colours: Array, region: Array) -> Array:
    sparse = np.s_[::_MEDIAN_STRIDE, ::_MEDIAN_STRIDE]
    return np.median(colours[sparse][region[sparse]], axis=0)


def _similarity(difference: Array, scale: float) -> Array:
    """1 for no difference, and one half where its root mean square over the channels is `scale`."""
    mean_square = cv2.transform(np.square(difference), _CHANNEL_MEAN) / scale**2
    return 1 / (1 + np.square(mean_square))
