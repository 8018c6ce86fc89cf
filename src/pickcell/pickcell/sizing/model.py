"""A box as the vector that the fits adjust: x, y, yaw, length, width and height, as in `Cuboid`."""

from collections.abc import Callable

import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import UNIT_CORNERS

_STEP = 1e-5


def place(boxes: Array, unit_points: Array = UNIT_CORNERS) -> Array:
    """`Cuboid.place` for any number of vectors at once."""
    x, y, yaw, length, width, height = np.moveaxis(boxes, -1, 0)[..., None]
    along, across, cos, sin = unit_points[:, 0] * length, unit_points[:, 1] * width, np.cos(yaw), np.sin(yaw)
    return np.stack([x + cos * along - sin * across, y + sin * along + cos * across, unit_points[:, 2] * height], -1)


def pushed_out(box: Array, distance: float) -> Array:
    """Five boxes, each with one of the sides or the top moved outwards."""
    cos, sin = np.cos(box[2]) / 2, np.sin(box[2]) / 2
    sides = [[s * cos, s * sin, 0, 1, 0, 0] for s in (-1, 1)] + [[-s * sin, s * cos, 0, 0, 1, 0] for s in (-1, 1)]
    return box + distance * np.array([*sides, [0, 0, 0, 0, 0, 1]])


def linearise(function: Callable[[Array], Array], box: Array) -> tuple[Array, Array]:
    """The value and the Jacobian of a function that takes many vectors at once."""
    values = function(box + _STEP * np.eye(7, 6, -1))
    return values[0], (values[1:] - values[0]).T / _STEP
