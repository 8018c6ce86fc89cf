"""A row of a YOLO label file: a class, then a box or a polygon, and perhaps keypoints, a confidence or a track."""

import re

import numpy as np

from pickcell.core.arrays import Array

_VISIBLE = 2
"""A keypoint's third number is 0 if it is missing, 1 if it is hidden and 2 if it is visible."""
_SNUG = 0.1
"""Keypoints whose bounds are within this share of a box's sides are its corners, and no polygon's by chance."""
_NO_SHAPE = "expected a class number, then a box's x, y, width and height or a polygon's points"


def read_row(line: str, keypoint_numbers: int | None) -> tuple[int, Array]:
    """The class, and a polygon's points or two opposite corners of a box. `keypoint_numbers` is by `kpt_shape`."""
    words = re.split(r",?[\s;]+", line.strip())
    try:
        label, *numbers = (float(word.replace(",", ".")) for word in (words if len(words) > 1 else line.split(",")))
    except ValueError:
        raise ValueError("expected only numbers") from None
    if len(numbers) < 4 or not label.is_integer():
        raise ValueError(_NO_SHAPE)
    positions = numbers[: _count_of_positions(numbers, keypoint_numbers)]
    if not all(-1 <= position <= 2 for position in positions):
        raise ValueError("the positions must be shares of the image's sides, not pixels")
    return int(label), _corners(positions) if len(positions) == 4 else np.reshape(positions, (-1, 2))


def _count_of_positions(numbers: list[float], keypoint_numbers: int | None) -> int:
    if keypoint_numbers:
        rest = numbers[4 + keypoint_numbers :]
        if len(numbers) != 4 and (len(numbers) < 4 + keypoint_numbers or not _is_a_tail(rest)):
            raise ValueError(f"kpt_shape asks for a class, a box and {keypoint_numbers} more numbers")
        return 4
    if len(numbers) == 6 and numbers[-1] == 1 and _is_a_tail(numbers[4:]):
        raise ValueError("this may be a triangle, or a box with a confidence and a track: leave those two out")
    has_track = len(numbers) == 6 and numbers[-1] > 1
    if ((len(numbers) < 6 or has_track) and _is_a_tail(numbers[4:])) or _has_keypoints(numbers):
        return 4
    if len(numbers) % 2 and not (len(numbers) > 6 and _is_a_track(numbers[-1])):
        raise ValueError(_NO_SHAPE)
    return len(numbers) - len(numbers) % 2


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
    """Tells them from a polygon, where no `kpt_shape` does."""
    if len(numbers) < 7:
        return False
    box, flags = _corners(numbers[:4]), set(numbers[6::3])
    if flags <= {0, 1, _VISIBLE} and (_VISIBLE in flags or not any(numbers[4:])):
        return True
    is_flagged = flags <= {0, 1} and (len(numbers) - 4) % 3 == 0
    if not is_flagged and len(numbers) % 2:
        return False
    points = np.reshape(numbers[4:], (-1, 3 if is_flagged else 2))[:, :2]
    points, slack = points[points.any(axis=1)], _SNUG * (box[1] - box[0])
    if not len(points) or (points < box[0] - slack).any() or (points > box[1] + slack).any():
        return False
    if len(points) > 2 and (np.abs([points.min(axis=0), points.max(axis=0)] - box) <= slack).all():
        return True
    if is_flagged:
        raise ValueError("this may be a polygon, or a box with keypoints: if it is, give kpt_shape in data.yaml")
    return False


def _corners(box: list[float]) -> Array:
    return np.array(box[:2]) + np.outer((-0.5, 0.5), box[2:])
