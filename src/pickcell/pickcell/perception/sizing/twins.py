"""Tells two boxes that together make a perfect one from a single box, by what its faces show."""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.faces import RIM_PX, Face

_SURE_SEAM, _LIKELY_SEAM, _POSSIBLE_SEAM = 0.45, 0.25, 0.2
"""The network's mean chance of a seam, along a ring around the box."""
_FRAME_SHARE = 0.1
"""This near a face's end, a line is more often a printed frame, so only a sure seam counts."""
_FAINT_LINE, _CLEAR_LINE = 0.012, 0.03
"""The change of a colour's logarithm per pixel."""
_MOSTLY_PLAIN, _PLAIN_COLOUR = 0.55, 0.12
"""A carton has this share of its faces within this difference of their usual colour. Print has lines of its own."""
_ALIKE_HALVES = 0.87
_NOISE = 0.01
_GAPS_PX = range(-1, 4)
_LEAST_HALF_PX = 7


def are_two_boxes(faces: list[Face]) -> bool:
    for axis in range(3):
        crossed = [face.across(axis) for face in faces if axis in face.axes]
        if crossed and _likeness_of_halves(crossed) > _ALIKE_HALVES and _is_plain(faces):
            return True
        if len(crossed) < 2:
            continue
        seam = np.mean([face.seam.mean(axis=1) for face in crossed], axis=0)
        if seam.max() > _SURE_SEAM:
            return True
        if seam.max() > _POSSIBLE_SEAM and _is_plain(faces):
            # A flush joint may not show on every face, so with a likely seam the second clearest counts.
            lines = np.sort([_lines(face) for face in crossed], axis=0)
            likely = (seam > _LIKELY_SEAM) & (lines[-2] > _FAINT_LINE)
            all_round = (seam > _POSSIBLE_SEAM) & (lines[0] > _CLEAR_LINE)
            end = round(_FRAME_SHARE * len(seam))
            if (likely | all_round)[end : len(seam) - end].any():
                return True
    return False


def _is_plain(faces: list[Face]) -> bool:
    differences = [np.abs(face.colours - np.median(face.colours, axis=(0, 1))).max(axis=2) for face in faces]
    return bool(np.mean([np.mean(difference < _PLAIN_COLOUR) for difference in differences]) > _MOSTLY_PLAIN)


def _lines(face: Face) -> Array:
    """For each row, the change of colour across it that four fifths of a row near it share."""
    slopes = cv2.blur(np.gradient(face.colours, axis=0), (5, 1))
    least, most = np.percentile(slopes, (20, 80), axis=1)
    shared = np.linalg.norm(np.maximum(least, 0) + np.minimum(most, 0), axis=1)
    return cv2.dilate(shared[:, None], np.ones((5, 1), np.uint8))[:, 0]


def _likeness_of_halves(faces: list[Face]) -> float:
    """The correlation of the upper rows with the lower. Two cartons of one kind repeat their tape and their print."""
    rows = len(faces[0].colours)
    half = rows // 2 + RIM_PX
    if rows - half < _LEAST_HALF_PX:
        return 0
    detail = np.hstack([_detail(face) for face in faces])
    likeness = []
    for gap in _GAPS_PX:
        upper, lower = detail[: rows - half - gap], detail[half + gap :]
        power = (np.vdot(upper, upper) + np.vdot(lower, lower)) / 2
        likeness.append(np.vdot(upper, lower) / (power + upper.size * _NOISE**2))
    return float(max(likeness))


def _detail(face: Face) -> Array:
    """Without what runs down the whole face, such as tape, which is alike in any two halves."""
    brightness = face.colours[..., 1]
    detail = cv2.GaussianBlur(brightness, (5, 5), 1) - cv2.blur(brightness, (15, 15))
    return detail - detail.mean(axis=0)
