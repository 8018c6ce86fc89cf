"""A row of a YOLO label file: a class, then a box or a polygon, and perhaps keypoints, a confidence or a track."""

import re

import numpy as np

from pickcell.core.arrays import Array

_BOX_NUMBERS = 4
_TRIANGLE_NUMBERS = 6
_VISIBLE = 2
"""A keypoint's third number is 0 if it is missing, 1 if it is hidden and 2 if it is visible."""
_CORNER_TOLERANCE = 0.1
"""Keypoints whose bounds are within this share of a box's sides are its corners, and no polygon's by chance."""
_MIN_POSITION = -1
_MAX_POSITION = 2
"""In shares of the image's sides. A position outside these two is taken to be in pixels."""
_NO_SHAPE = "expected a class number, then a box's x, y, width and height or a polygon's points"


def read_row(line: str, keypoint_numbers: int | None) -> tuple[int, Array]:
    """The class, and a polygon's points or two opposite corners of a box. `keypoint_numbers` is by `kpt_shape`."""
    words = re.split(r",?[\s;]+", line.strip())
    if len(words) == 1:
        words = line.split(",")
    try:
        label, *numbers = (float(word.replace(",", ".")) for word in words)
    except ValueError:
        raise ValueError("expected only numbers") from None
    if len(numbers) < _BOX_NUMBERS or not label.is_integer():
        raise ValueError(_NO_SHAPE)
    positions = numbers[: _count_of_positions(numbers, keypoint_numbers)]
    if not all(_MIN_POSITION <= position <= _MAX_POSITION for position in positions):
        raise ValueError("the positions must be shares of the image's sides, not pixels")
    points = _corners(positions) if len(positions) == _BOX_NUMBERS else np.reshape(positions, (-1, 2))
    return int(label), points


def _count_of_positions(numbers: list[float], keypoint_numbers: int | None) -> int:
    """How many of the first numbers describe the box or the polygon."""
    after_box = numbers[_BOX_NUMBERS:]
    if keypoint_numbers:
        fits = len(after_box) >= keypoint_numbers and _is_a_tail(after_box[keypoint_numbers:])
        if after_box and not fits:
            raise ValueError(f"kpt_shape asks for a class, a box and {keypoint_numbers} more numbers")
        return _BOX_NUMBERS
    if _is_a_tail(after_box):
        # A triangle ends in a position, which is at most 1. A larger last number is a track's.
        if len(numbers) < _TRIANGLE_NUMBERS or numbers[-1] > 1:
            return _BOX_NUMBERS
        if numbers[-1] == 1:
            raise ValueError("this may be a triangle, or a box with a confidence and a track: leave those two out")
    if _has_keypoints(numbers):
        return _BOX_NUMBERS
    if len(numbers) % 2 == 0:
        return len(numbers)
    if len(numbers) > _TRIANGLE_NUMBERS and _is_a_track(numbers[-1]):
        return len(numbers) - 1
    raise ValueError(_NO_SHAPE)


def _is_a_tail(numbers: list[float]) -> bool:
    """What Ultralytics and CVAT add to a row: a confidence, a track's number, or both."""
    match numbers:
        case [only]:
            return 0 <= only <= 1 or _is_a_track(only)
        case [confidence, track]:
            return 0 <= confidence <= 1 and _is_a_track(track)
    return not numbers


def _is_a_track(number: float) -> bool:
    return number >= 0 and number.is_integer()


def _has_keypoints(numbers: list[float]) -> bool:
    """Tells a box with keypoints from a polygon, where no `kpt_shape` does."""
    if len(numbers) <= _TRIANGLE_NUMBERS:
        return False
    box = _corners(numbers[:_BOX_NUMBERS])
    after_box = numbers[_BOX_NUMBERS:]
    flags = set(after_box[2::3])
    if flags <= {0, 1, _VISIBLE} and (_VISIBLE in flags or not any(after_box)):
        return True
    is_flagged = flags <= {0, 1} and len(after_box) % 3 == 0
    if not is_flagged and len(after_box) % 2:
        return False
    points = np.reshape(after_box, (-1, 3 if is_flagged else 2))[:, :2]
    points = points[points.any(axis=1)]
    tolerance = _CORNER_TOLERANCE * (box[1] - box[0])
    if not len(points) or (points < box[0] - tolerance).any() or (points > box[1] + tolerance).any():
        return False
    bounds = np.array([points.min(axis=0), points.max(axis=0)])
    if len(points) > 2 and (np.abs(bounds - box) <= tolerance).all():
        return True
    if is_flagged:
        raise ValueError("this may be a polygon, or a box with keypoints: if it is, give kpt_shape in data.yaml")
    return False


def _corners(box: list[float]) -> Array:
    """Two opposite corners, from the centre's x and y, the width and the height."""
    return np.array(box[:2]) + np.outer((-0.5, 0.5), box[2:])
