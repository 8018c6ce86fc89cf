"""Timed joint positions, and the joints' limits."""

from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Trajectory:
    joint_names: list[str]
    times: Array
    positions: Array
    velocities: Array

    @property
    def end(self) -> Array:
        return np.asarray(self.positions[-1])

    def at_speed(self, scale: float) -> "Trajectory":
        """The same path, at this share of the speed."""
        return Trajectory(self.joint_names, self.times / scale, self.positions, self.velocities * scale)


@dataclass(frozen=True, eq=False)
class Limits:
    """Of each joint."""

    speed: Array
    acceleration: Array
