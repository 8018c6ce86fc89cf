"""A box's edges as the cameras see them, and how each moves when the box changes.

The fits adjust a vector: x, y, yaw, length, width and height of the enclosing box, as in `Cuboid`, and then its wear:
the edges' radius, and how far the sides fall back towards their ends, towards top and bottom, and the top does.
Last comes the cameras' bloom: with a gamma, blur makes the brighter side of every edge grow.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid

RIGID, BLOOM, PARAMETERS = 6, 10, 11
_SHADED_RIM = 0.08
"""A round edge fades towards its outline, which therefore looks this share of the radius further in."""
EDGES = np.array([signs for signs in product((-1, 0, 1), repeat=3) if signs.count(0) == 1])
"""Each edge's middle on a box from -1 to 1. The zero marks the axis that it runs along."""
_ALONG = EDGES == 0
_NEXT, _PREVIOUS = [1, 2, 0], [2, 0, 1]


def cuboid_of(box: Array) -> Cuboid:
    return Cuboid(*box[:RIGID].tolist())


def between(yaw: float, low: Array, high: Array) -> Array:
    """The unworn box that stands on the table and reaches from `low` to `high` along its own axes."""
    (x, y), cos, sin = (low + high)[:2] / 2, np.cos(yaw), np.sin(yaw)
    size = np.maximum([*(high - low)[:2], high[2]], 0.003)
    return np.array([cos * x - sin * y, sin * x + cos * y, yaw, *size, *[0] * (PARAMETERS - RIGID)])


@dataclass(frozen=True)
class Edges:
    """One row for each edge in each camera's sight, camera by camera. Vectors are along the box's axes."""

    box: Cuboid
    views: Array
    numbers: Array
    """Rows of `EDGES`."""
    outline: Array
    """Whether the edge parts the box from the background, rather than two faces."""
    across: Array
    """The direction across both the edge and the line of sight, which for the outline is outwards."""
    to_camera: Array
    clearance: Array
    """How far, as the camera sees it, the next parallel edge is."""
    span: Array
    """The share of the edge that is clear of its ends, where blur bends it."""

    @classmethod
    def seen_from(cls, eyes: Array, box: Cuboid, margins_m: Array) -> "Edges":
        """`eyes` and `margins_m` have a row for each camera."""
        size, eyes = box.size, (eyes - box.centre) @ box.rotation
        to_camera = (eyes[:, None] - EDGES * size / 2) * ~_ALONG
        facing = to_camera * EDGES > 0
        views, numbers = facing.any(axis=2).nonzero()
        along, facing, to_camera = _ALONG[numbers], facing[views, numbers], to_camera[views, numbers]
        across = along[:, _NEXT] * to_camera[:, _PREVIOUS] - along[:, _PREVIOUS] * to_camera[:, _NEXT]
        distance = np.sqrt(np.square(to_camera).sum(axis=1))
        across /= np.copysign(distance, (across * EDGES[numbers]).sum(axis=1))[:, None]
        depths = np.abs(across) * size
        clearance = np.where(facing, depths.sum(axis=1, keepdims=True) - depths, np.inf).min(axis=1)
        seen_length = along @ size * distance / np.sqrt(np.square(eyes).sum(axis=1))[views]
        span = (1 - 2 * margins_m[views] / seen_length).clip(0.25, 0.9)
        return cls(box, views, numbers, facing.sum(axis=1) == 1, across, to_camera, clearance, span)

    def unit_points(self, along: Array) -> Array:
        """For each edge, its points at these places between -1 and 1 of its span."""
        return EDGES[self.numbers, None] + (_ALONG[self.numbers] * self.span[:, None])[:, None] * along[:, None]

    def slopes(self, along: Array) -> Array:
        """How far each point moves `across` for a change of each parameter but the bloom."""
        (u, v, w), (a, b, c) = self.unit_points(along).transpose(2, 0, 1), self.across.T[..., None] / 2
        signs, box = EDGES[self.numbers], self.box
        (out_x, out_y, out_z), turned = (self.across * signs).T[..., None], self.across @ box.rotation.T
        outward = out_x + out_y + out_z
        columns = (
            turned[:, :1],
            turned[:, 1:2],
            b * box.length * u - a * box.width * v,
            a * u,
            b * v,
            c * (w + 1),
            np.where(self.outline[:, None], 1 - _SHADED_RIM - outward, (0.5**0.5 - 1) * outward),
            -out_x * v * v - out_y * u * u,
            -(out_x + out_y) * w * w,
            -out_z * (signs[:, 2:] > 0) * (u * u + v * v),
        )
        slopes = np.empty((*u.shape, BLOOM))
        for number, column in enumerate(columns):
            slopes[..., number] = column
        return slopes
