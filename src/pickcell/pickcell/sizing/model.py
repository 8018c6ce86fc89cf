"""A box's edges as one camera sees them, and how each moves when the box changes.

The fits adjust a vector: x, y, yaw, length, width and height of the enclosing box, as in `Cuboid`, and then its wear:
the edges' radius, and how far the sides fall back towards their ends, towards top and bottom, and the top does.
Last comes the cameras' bloom: with a gamma, blur makes the brighter side of every edge grow.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid

RIGID, BLOOM, PARAMETERS = 6, 10, 11
_SHADED_RIM = 0.08
"""A round edge fades towards its outline, which therefore looks this share of the radius further in."""
EDGES = np.array([signs for signs in product((-1, 0, 1), repeat=3) if signs.count(0) == 1])
"""Each edge's middle on a box from -1 to 1. The zero marks the axis that it runs along."""


def cuboid_of(box: Array) -> Cuboid:
    return Cuboid(*box[:RIGID].tolist())


def between(yaw: float, low: Array, high: Array) -> Array:
    """The unworn box that stands on the table and reaches from `low` to `high` along its own axes."""
    (x, y), cos, sin = (low + high)[:2] / 2, np.cos(yaw), np.sin(yaw)
    size = np.maximum([*(high - low)[:2], high[2]], 0.003)
    return np.array([cos * x - sin * y, sin * x + cos * y, yaw, *size, *[0] * (PARAMETERS - RIGID)])


@dataclass(frozen=True)
class Edges:
    """One row for each edge in sight. Vectors are along the box's axes."""

    box: Cuboid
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
    def seen_from(cls, eye: Array, box: Cuboid, margin_m: float) -> "Edges":
        to_camera = ((eye - box.centre) @ box.rotation - EDGES * box.size / 2) * np.abs(EDGES)
        facing = to_camera * EDGES > 0
        numbers = np.flatnonzero(facing.any(axis=1))
        signs, facing, to_camera = EDGES[numbers], facing[numbers], to_camera[numbers]
        first, second = (np.flatnonzero(signs == 0) % 3 + step for step in (1, 2))
        rows, across = np.arange(len(numbers)), np.zeros(signs.shape)
        across[rows, first % 3], across[rows, second % 3] = -to_camera[rows, second % 3], to_camera[rows, first % 3]
        across /= np.copysign(np.linalg.norm(across, axis=1), (across * signs).sum(axis=1))[:, None]
        depths = np.abs(across) * box.size
        clearance = np.where(facing, depths.sum(axis=1, keepdims=True) - depths, np.inf).min(axis=1)
        seen_length = (signs == 0) @ box.size * np.linalg.norm(to_camera, axis=1) / np.linalg.norm(eye - box.centre)
        span = np.clip(1 - 2 * margin_m / seen_length, 0.25, 0.9)
        return cls(box, numbers, facing.sum(axis=1) == 1, across, to_camera, clearance, span)

    def unit_points(self, along: Array) -> Array:
        """For each edge, its points at these places between -1 and 1 of its span."""
        signs = EDGES[self.numbers, None]
        return np.asarray(signs + (signs == 0) * np.outer(self.span, along)[..., None])

    def slopes(self, along: Array) -> Array:
        """How far each point moves `across` for a change of each parameter but the bloom."""
        unit, box = self.unit_points(along), self.box
        (u, v, w), (a, b, c) = np.moveaxis(unit, -1, 0), self.across.T[..., None]
        signs = EDGES[self.numbers]
        (out_x, out_y, out_z), turned = (self.across * signs).T[..., None], self.across @ box.rotation.T
        outward = out_x + out_y + out_z
        columns = (
            turned[:, :1],
            turned[:, 1:2],
            (b * u * box.length - a * v * box.width) / 2,
            a * u / 2,
            b * v / 2,
            c * (w + 1) / 2,
            np.where(self.outline[:, None], 1 - _SHADED_RIM - outward, (0.5**0.5 - 1) * outward),
            -out_x * v * v - out_y * u * u,
            -(out_x + out_y) * w * w,
            -out_z * (signs[:, 2:] > 0) * (u * u + v * v),
        )
        return np.stack(np.broadcast_arrays(*columns), axis=-1)
