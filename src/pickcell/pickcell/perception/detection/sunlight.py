"""Erases false seams. The edge of a stripe of sun looks like a seam between two items, but runs on across the table."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.maps import LIKELY_SEAM, Maps
from pickcell.perception.detection.photometry import log_grey

_POSSIBLE_SEAM_BYTE = 50
_MIN_SEAM_AREA_PX = 60
_SEAM_WIDTH_PX = 13
_MAX_LINES = 8
_HOUGH_STEP_PX = 1
_HOUGH_STEP_RAD = np.pi / 90
_MIN_HOUGH_VOTES = 16

_ACROSS_PX = np.arange(-8, 9)
_STEP_WIDTH_PX = 4
"""A step of brightness is the difference between two pixels this far apart."""
# The edge is looked for between these distances outside the mask.
_MIN_OUTSIDE_PX = 3
_MAX_OUTSIDE_PX = 30
_MIN_POINTS = 8
_MIN_LOG_STEP = 0.15
_MAX_LOG_STEP = 1.0
_MIN_OUTSIDE_STEP_SHARE = 0.5
"""Of the step on the item."""


def without_edges_of_light(frame: Image, maps: Maps) -> Maps:
    """Returns the very same object if no seam is erased."""
    if np.count_nonzero(maps.seam > LIKELY_SEAM) < _MIN_SEAM_AREA_PX:
        return maps
    brightness = log_grey(maps.picture_from(frame))
    seam = maps.seam.copy()
    untested = (maps.seam > _POSSIBLE_SEAM_BYTE).view(np.uint8)
    for _ in range(_MAX_LINES):
        lines = cv2.HoughLines(untested, _HOUGH_STEP_PX, _HOUGH_STEP_RAD, _MIN_HOUGH_VOTES)
        if lines is None or not len(lines):
            break
        offset, angle = lines.ravel()[:2].tolist()
        normal = np.array([np.cos(angle), np.sin(angle)])
        points = _points_on_line(offset, normal, maps)
        start, end = points[[0, -1]].round().astype(int).tolist()
        cv2.line(untested, start, end, [0], _SEAM_WIDTH_PX)
        if _continues_outside(brightness, maps, points, normal):
            cv2.line(seam, start, end, [0], _SEAM_WIDTH_PX)
    return maps if np.array_equal(seam, maps.seam) else replace(maps, seam=seam)


def _points_on_line(offset: float, normal: Array, maps: Maps) -> Array:
    """A pixel apart, and within the maps."""
    height, width = maps.seam.shape
    reach = height + width
    direction = (-normal[1], normal[0])
    points = offset * normal + np.outer(np.arange(-reach, reach), direction)
    within = ((points > -1) & (points < (width, height))).all(axis=1)
    return points[within]


def _continues_outside(brightness: Array, maps: Maps, points: Array, normal: Array) -> bool:
    """Whether the line has a step of brightness on the item, and the same step beside it."""
    grid = (points[:, None] + np.outer(_ACROSS_PX, normal)).astype(np.float32)
    profiles = cv2.remap(brightness, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steps = profiles[:, _STEP_WIDTH_PX:] - profiles[:, :-_STEP_WIDTH_PX]
    outside_px = maps.at(maps.distance, maps.to_frame(points)) / maps.zoom
    on_item = outside_px < 0
    if on_item.sum() < _MIN_POINTS:
        return False
    item_steps = np.median(steps[on_item], axis=0)
    strongest = item_steps[np.abs(item_steps).argmax()]
    item_step = np.abs(strongest)

    beside_item = (outside_px > _MIN_OUTSIDE_PX) & (outside_px < _MAX_OUTSIDE_PX)
    before_item = np.arange(len(points)) < on_item.argmax()
    outside_steps = []
    for end in (beside_item & before_item, beside_item & ~before_item):
        if end.sum() >= _MIN_POINTS:
            outside_steps.append(np.median(np.sign(strongest) * steps[end], axis=0).max())
    outside_step = max(outside_steps, default=0)
    needed = max(_MIN_LOG_STEP, _MIN_OUTSIDE_STEP_SHARE * item_step)
    return bool(_MIN_LOG_STEP < item_step < _MAX_LOG_STEP and outside_step > needed)
