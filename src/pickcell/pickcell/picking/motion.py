"""What picking needs from a planner, an arm and its tool. All is in the table frame, in metres and radians."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from pickcell.arrays import Array


class NoPlanError(Exception):
    """No collision-free motion was found. Nothing has moved."""


class MotionError(Exception):
    """The arm did not arrive, so where it stands is in doubt."""


@dataclass(frozen=True, eq=False)
class Block:
    """A box anywhere in the cell, turned about the vertical."""

    centre: Array
    size: Array
    yaw: float = 0.0

    @property
    def table_from_block(self) -> Array:
        return _pose(self.centre, Rotation.from_euler("z", self.yaw))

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
        return _pose(np.array([*self.centre[:2], z]), Rotation.from_euler("xz", [np.pi, self.yaw + turn]))


@dataclass(frozen=True, eq=False)
class Trajectory:
    joint_names: list[str]
    times: Array
    positions: Array
    velocities: Array

    @property
    def end(self) -> Array:
        return np.asarray(self.positions[-1])


@dataclass(frozen=True, eq=False)
class Limits:
    """Of each joint."""

    speed: Array
    acceleration: Array


class Planner(Protocol):
    """Each way of planning may raise `NoPlanError`. All trajectories start and end at rest."""

    def tool_pose(self, joints: Array) -> Array: ...

    def set_obstacles(self, blocks: Mapping[str, Block]) -> None: ...

    def carry(self, blocks: Sequence[Block]) -> None:
        """From now on these blocks, which are in the tool's frame, move with it in place of any earlier ones."""

    def is_free(self, points: Array) -> bool:
        """Whether the arm touches nothing on the lines between these joint positions."""

    def plan(self, start: Array, *table_from_tool: Array) -> Trajectory:
        """Any collision-free move of the tool to whichever of the poses is nearest."""

    def plan_joints(self, start: Array, goal: Array) -> Trajectory: ...

    def straight(self, start: Array, table_from_tool: Array) -> Trajectory: ...


class Arm(Protocol):
    def joints(self) -> Array:
        """The measured joints. Raises `MotionError` if they are stale."""

    def execute(self, trajectory: Trajectory, watch: Callable[[Array], None]) -> None:
        """Returns once the measured joints are at the end, or raises `MotionError`. `watch` gets them on the way."""

    def stop(self) -> None:
        """Halts the arm, from any thread. The running `execute` and all later ones fail, until `resume`."""

    def resume(self) -> None: ...


class ToolIo(Protocol):
    def mounted(self) -> str | None:
        """The tool that the changer says it has locked."""

    def couple(self, tool: str | None) -> bool:
        """Locks the changer, or for None unlocks it. Whether it then reports that tool."""

    def spread(self, opening: float) -> None:
        """Sets how far apart the jaws are while they do not grip."""

    def grip(self) -> bool:
        """Whether the tool then reports that it holds something."""

    def open(self) -> bool:
        """Whether the tool then reports that it holds nothing."""

    def holding(self) -> bool: ...

    def stop(self) -> None:
        """Ends all waiting, from any thread. Grip and lock stay as they are until `resume`."""

    def resume(self) -> None: ...


def _pose(position: Array, rotation: Rotation) -> Array:
    return np.block([[rotation.as_matrix(), position[:, None]], [np.zeros(3), 1]])
