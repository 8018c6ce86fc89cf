"""The edge of a stripe of sun looks like a seam between two items, but it runs on across the table."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.maps import Maps

_POSSIBLE_SEAM, _LIKELY_SEAM, _LEAST_SEAM_PX = 50, 90, 60
_SHORTEST_PX, _MOST_LINES, _SEAM_WIDTH_PX = 16, 8, 13
_ACROSS_PX = np.arange(-8, 9)
_HALF_STEP_PX = 2
_BEYOND_PX = (3, 30)
"""How far outside the mask the edge is looked for."""
_LEAST_POINTS = 8
_LEAST_STEP, _MOST_STEP = 0.15, 1.0
"""Of the logarithm of brightness."""


def without_edges_of_light(frame: Image, maps: Maps) -> Maps:
    """The same maps if they have none."""
    if np.count_nonzero(maps.seam > _LIKELY_SEAM) < _LEAST_SEAM_PX:
        return maps
    brightness = np.log(cv2.cvtColor(maps.picture_from(frame), cv2.COLOR_RGB2GRAY) + np.float32(10))
    seam, untested = maps.seam.copy(), (maps.seam > _POSSIBLE_SEAM).view(np.uint8)
    for _ in range(_MOST_LINES):
        lines = cv2.HoughLines(untested, 1, np.pi / 90, _SHORTEST_PX)
        if lines is None or not len(lines):
            break
        offset, angle = lines.ravel()[:2].tolist()
        points, normal = _points_on(offset, angle, maps)
        ends = points[[0, -1]].round().astype(int).tolist()
        cv2.line(untested, ends[0], ends[1], [0], _SEAM_WIDTH_PX)
        if _runs_on(brightness, maps, points, normal):
            cv2.line(seam, ends[0], ends[1], [0], _SEAM_WIDTH_PX)
    return maps if np.array_equal(seam, maps.seam) else replace(maps, seam=seam)


def _points_on(offset: float, angle: float, maps: Maps) -> tuple[Array, Array]:
    """The pixels of the maps along a line, and its normal."""
    normal, reach = np.array([np.cos(angle), np.sin(angle)]), sum(maps.seam.shape)
    points = offset * normal + np.outer(np.arange(-reach, reach), (-normal[1], normal[0]))
    return points[((points > -1) & (points < maps.seam.shape[::-1])).all(axis=1)], normal


def _runs_on(brightness: Array, maps: Maps, points: Array, normal: Array) -> bool:
    """Whether the line has a step of brightness on the item, and the same step beside it."""
    grid = (points[:, None] + np.outer(_ACROSS_PX, normal)).astype(np.float32)
    profiles = cv2.remap(brightness, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steps = profiles[:, 2 * _HALF_STEP_PX :] - profiles[:, : -2 * _HALF_STEP_PX]
    outside = maps.at(maps.distance, maps.to_frame(points)) / maps.zoom
    on_item = outside < 0
    if on_item.sum() < _LEAST_POINTS:
        return False
    own = np.median(steps[on_item], axis=0)
    sign = np.sign(own[np.abs(own).argmax()])
    near = (outside > _BEYOND_PX[0]) & (outside < _BEYOND_PX[1])
    before = np.arange(len(points)) < on_item.argmax()
    ends = [steps[end] for end in (near & before, near & ~before) if end.sum() >= _LEAST_POINTS]
    beyond = max((np.median(sign * end, axis=0).max() for end in ends), default=0)
    step = np.abs(own).max()
    return bool(_LEAST_STEP < step < _MOST_STEP and beyond > max(_LEAST_STEP, step / 2))
