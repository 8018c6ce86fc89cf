"""Tells two boxes that together make a perfect one from a single box, by what its faces show."""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.faces import MARGIN_PX, Face

# The network's mean probability of a seam, along a ring around the box.
_SURE_SEAM_PROBABILITY = 0.45
_LIKELY_SEAM_PROBABILITY = 0.25
_POSSIBLE_SEAM_PROBABILITY = 0.2
_MIN_RING_FACES = 2
_END_SHARE = 0.1
"""This near a face's end, a line is more often a printed frame, so only a sure seam counts."""

_FAINT_LINE_LOG_PER_PX = 0.012
_CLEAR_LINE_LOG_PER_PX = 0.03
_LINE_SMOOTHING_WINDOW_PX = (5, 1)
_LINE_PERCENTILES = (20, 80)
_NEARBY_ROWS_KERNEL = np.ones((5, 1), np.uint8)

# A carton has this share of its faces within this difference of their median colour. Print has lines of its own.
_MIN_PLAIN_SHARE = 0.55
_PLAIN_LOG_DIFFERENCE = 0.12

_MIN_HALVES_CORRELATION = 0.87
_LOG_NOISE = 0.01
_GAPS_PX = range(-1, 4)
"""The gaps between the two boxes that are tried."""
_MIN_HALF_PX = 7
_GREEN = 1
_DETAIL_WINDOW_PX = (5, 5)
_DETAIL_SIGMA_PX = 1
_BACKGROUND_WINDOW_PX = (15, 15)


def are_two_boxes(faces: list[Face]) -> bool:
    for axis in range(3):
        # The faces that a joint at right angles to this axis would cross.
        ring = [face.with_rows_along(axis) for face in faces if axis in face.axes]
        if ring and _correlation_of_halves(ring) > _MIN_HALVES_CORRELATION and _is_plain(faces):
            return True
        if len(ring) < _MIN_RING_FACES:
            continue
        seam = np.mean([face.seam.mean(axis=1) for face in ring], axis=0)
        if seam.max() > _SURE_SEAM_PROBABILITY:
            return True
        if seam.max() > _POSSIBLE_SEAM_PROBABILITY and _is_plain(faces) and _has_line_on_seam(ring, seam):
            return True
    return False


def _has_line_on_seam(ring: list[Face], seam: Array) -> bool:
    """`seam` is the probability in each row."""
    gradients = np.sort([_line_gradients(face) for face in ring], axis=0)
    faintest = gradients[0]
    second_clearest = gradients[-2]
    # A flush joint may not show on every face, so with a likely seam two faces are enough.
    on_two_faces = (seam > _LIKELY_SEAM_PROBABILITY) & (second_clearest > _FAINT_LINE_LOG_PER_PX)
    on_all_faces = (seam > _POSSIBLE_SEAM_PROBABILITY) & (faintest > _CLEAR_LINE_LOG_PER_PX)
    end_rows = round(_END_SHARE * len(seam))
    return bool((on_two_faces | on_all_faces)[end_rows : len(seam) - end_rows].any())


def _is_plain(faces: list[Face]) -> bool:
    plain_shares = []
    for face in faces:
        median = np.median(face.log_colours, axis=(0, 1))
        differences = np.abs(face.log_colours - median).max(axis=2)
        plain_shares.append(np.mean(differences < _PLAIN_LOG_DIFFERENCE))
    return bool(np.mean(plain_shares) > _MIN_PLAIN_SHARE)


def _line_gradients(face: Face) -> Array:
    """For each row, the strongest vertical gradient that four fifths of a row near it share."""
    gradients = cv2.blur(np.gradient(face.log_colours, axis=0), _LINE_SMOOTHING_WINDOW_PX)
    low, high = np.percentile(gradients, _LINE_PERCENTILES, axis=1)
    rising = np.maximum(low, 0)
    falling = np.minimum(high, 0)
    shared = np.linalg.norm(rising + falling, axis=1)
    return cv2.dilate(shared[:, None], _NEARBY_ROWS_KERNEL)[:, 0]


def _correlation_of_halves(faces: list[Face]) -> float:
    """Of the upper rows with the lower. Two cartons of one kind repeat their tape and their print."""
    rows = len(faces[0].log_colours)
    period = rows // 2 + MARGIN_PX
    if rows - period < _MIN_HALF_PX:
        return 0
    detail = np.hstack([_detail(face) for face in faces])
    correlations = []
    for gap in _GAPS_PX:
        upper = detail[: rows - period - gap]
        lower = detail[period + gap :]
        energy = (np.vdot(upper, upper) + np.vdot(lower, lower)) / 2
        correlations.append(np.vdot(upper, lower) / (energy + upper.size * _LOG_NOISE**2))
    return float(max(correlations))


def _detail(face: Face) -> Array:
    """Band-pass filtered, and without what runs down the whole face, such as tape, which is alike in any two halves."""
    brightness = face.log_colours[..., _GREEN]
    smooth = cv2.GaussianBlur(brightness, _DETAIL_WINDOW_PX, _DETAIL_SIGMA_PX)
    detail = smooth - cv2.blur(brightness, _BACKGROUND_WINDOW_PX)
    return detail - detail.mean(axis=0)
