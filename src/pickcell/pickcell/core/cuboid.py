"""A box standing on the table, in metres and radians."""

import math
from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array

# Corners 0-3 go round the bottom, and 4-7 lie above them.
UNIT_CORNERS = np.array([[x, y, z] for z in (0, 1) for x, y in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))])
# Seen from outside, each face's corners are its top left, top right, bottom right and bottom left.
FACES = {
    "top": (7, 6, 5, 4),
    "-y": (4, 5, 1, 0),
    "+x": (5, 6, 2, 1),
    "+y": (6, 7, 3, 2),
    "-x": (7, 4, 0, 3),
}


@dataclass(frozen=True)
class Cuboid:
    """`x` and `y` are the footprint's centre; `yaw` is the angle of the length side from +x."""

    x: float
    y: float
    yaw: float
    length: float
    width: float
    height: float

    @property
    def size(self) -> Array:
        return np.array([self.length, self.width, self.height])

    @property
    def centre(self) -> Array:
        return np.array([self.x, self.y, self.height / 2])

    @property
    def rotation(self) -> Array:
        """Turns the box's axes into the table's."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def place(self, unit_points: Array) -> Array:
        """Table coordinates of points that are given on the unit box of `UNIT_CORNERS`."""
        return (unit_points * self.size) @ self.rotation.T + np.array([self.x, self.y, 0])

    def corners(self) -> Array:
        return self.place(UNIT_CORNERS)

    def canonical(self) -> "Cuboid":
        """The same box with the length as the longer side and the yaw in (-90°, 90°]."""
        length, width, yaw = self.length, self.width, self.yaw
        if width > length:
            length, width, yaw = width, length, yaw + math.pi / 2
        return Cuboid(self.x, self.y, math.pi / 2 - (math.pi / 2 - yaw) % math.pi, length, width, self.height)
