"""A box anywhere in the cell, in the table frame, in metres and radians."""

from dataclasses import dataclass

import numpy as np
import scipy

from pickcell.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Block:
    """A box anywhere in the cell, turned about the vertical."""

    centre: Array
    size: Array
    yaw: float = 0.0

    @property
    def table_from_block(self) -> Array:
        return _pose(self.centre, "z", self.yaw)

    @property
    def top(self) -> float:
        return float(self.centre[2] + self.size[2] / 2)

    @property
    def extent(self) -> Array:
        """Its size along the table's axes."""
        return np.abs(self.table_from_block[:3, :3]) @ self.size

    @property
    def numbers(self) -> list[float]:
        return [*self.centre.tolist(), *self.size.tolist(), float(self.yaw)]

    def tool_pose(self, z: float, turn: float = 0) -> Array:
        """`table_from_tool` for a tool at height `z` that points down at the block's middle."""
        return _pose(np.array([*self.centre[:2], z]), "xz", [np.pi, self.yaw + turn])


def _pose(position: Array, axes: str, angles: float | list[float]) -> Array:
    """SciPy loads its rotations only here. That takes a third of the start of a node that needs none."""
    rotation = scipy.spatial.transform.Rotation.from_euler(axes, angles)
    return np.block([[rotation.as_matrix(), position[:, None]], [np.zeros(3), 1]])
