"""Finds how high an item's top is from its print and folds: the views match only on a level plane at that height."""

from collections.abc import Mapping

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.perception.detection.views import OutlinedView

_CELLS, _NODES = 96, 8
_WINDOW = (13, 13)
_LEAST_CONTRAST = 0.012
"""Of the logarithm of brightness. Fainter print is drowned by noise."""
_LEAST_MATCH, _LEAST_PEAK = 0.62, 0.3
"""The correlation at the best height, and its lead over the mean of all heights."""
_LEAST_CELLS = 40
_GRAZING = 0.15
"""The sine of the lowest angle at which a camera still sees a level plane."""


def top_height(cameras: Mapping[str, Camera], views: list[OutlinedView], heights: Array) -> float | None:
    """The highest of the evenly spaced `heights` at which a patch matches, or None. The first view looks down most."""
    first = cameras[views[0].name]
    eye, rays = first.position, first.rays(views[0].maps.outline)
    outline = eye + rays * (eye[2] - heights.mean()) / np.maximum(-rays[:, 2:], 0.05)
    low, high = outline.min(axis=0), outline.max(axis=0)
    centre, span = (low + high) / 2, 1.1 * (high - low).max()
    views = [view for view in views if _steepness(cameras[view.name], centre) > _GRAZING]
    if len(views) < 2:
        return None
    cell = max(span / _CELLS, 1.2 * first.metres_per_pixel(centre))
    greys = [_grey(view, cell / cameras[view.name].metres_per_pixel(centre)) for view in views]
    count = int(np.ceil(span / cell / _NODES)) * _NODES
    steps = (np.arange(count // _NODES + 2) - (count // _NODES + 1) / 2) * _NODES * cell
    level = np.dstack([*np.meshgrid(steps + centre[0], steps + centre[1]), np.zeros((len(steps),) * 2)])

    matches = []
    for height in heights:
        # The nodes follow the first camera's lines of sight, so that a cell is the same pixel of it at every height.
        nodes = eye + (level + centre * (0, 0, 1) - eye) * (eye[2] - height) / (eye[2] - centre[2])
        seen = [_rectified(cameras[view.name], view, *grey, nodes) for view, grey in zip(views, greys, strict=True)]
        pairs = np.sort([_correlation(seen[0], other) for other in seen[1:]], axis=0)
        # A slope or a highlight hides a patch from some cameras, so the two best count.
        matches.append(pairs[-2:].mean(axis=0))
    return _highest(np.array(matches), heights)


def _steepness(camera: Camera, point: Array) -> float:
    return float((camera.position - point)[2] / np.linalg.norm(camera.position - point))


def _grey(view: OutlinedView, pixels_per_cell: float) -> tuple[Array, float]:
    """The logarithm of the crop's brightness at about two pixels to a cell, with its mask, and their scale."""
    scale = min(1, 2 / pixels_per_cell)
    small = cv2.resize(view.crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = np.log(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) + np.float32(20))
    pixels = (np.dstack(np.meshgrid(*map(np.arange, grey.shape[::-1]))) + 0.5) / scale + view.origin - 0.5
    inside = view.maps.at(view.maps.distance, pixels) < view.maps.zoom
    return cv2.merge([cv2.GaussianBlur(grey, (0, 0), 0.7), inside.astype(np.float32)]), scale


def _rectified(camera: Camera, view: OutlinedView, grey: Array, scale: float, nodes: Array) -> tuple[Array, Array]:
    """The fine detail within the mask as seen on the plane of the nodes, and its local power."""
    few = ((camera.project(nodes) - view.origin + 0.5) * scale - 0.5).astype(np.float32)
    grid = cv2.resize(few, None, fx=_NODES, fy=_NODES)[_NODES:-_NODES, _NODES:-_NODES]
    plane, inside = cv2.split(cv2.remap(grey, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    detail = (cv2.GaussianBlur(plane, (5, 5), 0.9) - cv2.blur(plane, (7, 7))) * inside
    return detail, cv2.blur(detail * detail, _WINDOW) + _LEAST_CONTRAST**2


def _correlation(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    return cv2.blur(first[0] * second[0], _WINDOW) / np.sqrt(first[1] * second[1])


def _highest(matches: Array, heights: Array) -> float | None:
    """`matches` holds each cell's correlation by height."""
    best = matches.argmax(axis=0)
    inner = best.clip(1, len(heights) - 2)
    below, peak, above = (np.take_along_axis(matches, inner[None] + step, 0)[0] for step in (-1, 0, 1))
    sure = (best == inner) & (peak > _LEAST_MATCH) & (peak - matches.mean(axis=0) > _LEAST_PEAK)
    # A chance match is a speck, or its neighbours are at other heights.
    steady = cv2.morphologyEx(best.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) <= 2
    sure = cv2.morphologyEx((sure & steady).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    if np.count_nonzero(sure) < _LEAST_CELLS:
        return None
    places = inner + (above - below) / np.maximum(2 * (2 * peak - above - below), 1e-6)
    found = np.sort(np.interp(places[sure], np.arange(len(heights)), heights))
    return float(found[-_LEAST_CELLS // 2])
