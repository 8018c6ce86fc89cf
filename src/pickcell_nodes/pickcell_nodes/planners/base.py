"""The planners' common part: choosing a posture, checking a path, and keeping track of the obstacles."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import ConfigError, NoPlanError
from pickcell.core.trajectory import Trajectory
from pickcell.manipulation.timing import STRAIGHT_SHARE, distances, timed

CHECK_STEP_RAD = 0.02
"""The longest step in joint space between two collision checks."""
_MAX_JOINT_JUMP_RAD = 0.5
"""A Cartesian path is refused if a joint moves further between two of its points."""
_WRIST_SEEDS_RAD = (0, -2, 2)
"""Offsets of the last joint from home, which seed the inverse kinematics in turn."""
_MAX_FROM_SEED_RAD = 2
"""A solution is refused if any joint but the last is this far from the seed."""
_SAME_JOINTS_RAD = 1e-3
_SAME_POSE = 1e-4
"""For each element of a pose's matrix: metres in the translation, and about radians in the rotation."""


class BasePlanner(ABC):
    def __init__(self, cell: Cell, joint_names: list[str]) -> None:
        if joint_names != list(cell.robot.home_deg):
            raise ConfigError(f"{cell.path}: robot.home_deg must list these joints in order: {', '.join(joint_names)}")
        self._names = joint_names
        self._home = cell.robot.home
        self._limits = cell.limits
        self._obstacles: dict[str, list[float]] = {}

    @abstractmethod
    def tool_pose(self, joints: Array) -> Array: ...

    @abstractmethod
    def collides(self, joints: Array) -> bool: ...

    @abstractmethod
    def carry(self, blocks: Sequence[Block]) -> None: ...

    @abstractmethod
    def _change_obstacles(self, gone: list[str], new: dict[str, Block]) -> None: ...

    @abstractmethod
    def _base_position(self) -> Array:
        """A point on the first joint's axis."""

    @abstractmethod
    def _solve_ik(self, table_from_tool: Array, seed: Array) -> Array | None: ...

    @abstractmethod
    def _plan_transfer(self, start: Array, goal: Array) -> Trajectory | None: ...

    @abstractmethod
    def _cartesian_path(self, start: Array, table_from_tool: Array) -> Array | None:
        """Joint positions along the straight line, a few centimetres apart at most."""

    def set_obstacles(self, blocks: Mapping[str, Block]) -> None:
        wanted = {f"obstacle {name}": block for name, block in blocks.items()}
        before = self._obstacles
        after = {name: block.numbers for name, block in wanted.items()}
        self._obstacles = after
        # An obstacle that has changed is in both.
        gone = [name for name in before if before[name] != after.get(name)]
        new = {name: block for name, block in wanted.items() if before.get(name) != after[name]}
        if gone or new:
            self._change_obstacles(gone, new)

    def is_free(self, points: Array) -> bool:
        along = distances(points)
        stations = np.linspace(0, along[-1], 2 + int(along[-1] / CHECK_STEP_RAD))
        samples = np.column_stack([np.interp(stations, along, joint) for joint in points.T])
        return not any(self.collides(joints) for joints in samples)

    def posture(self, table_from_tool: Array) -> Array | None:
        """Collision-free joint positions for the pose, or None.

        The seed is the home posture, turned to face the goal. That keeps the elbow up and the wrist unflipped.
        """
        home = self._home
        base = self._base_position()
        pan = _azimuth(table_from_tool, base) - _azimuth(self.tool_pose(home), base)
        for wrist in _WRIST_SEEDS_RAD:
            seed = home.copy()
            seed[0] += pan
            seed[-1] += wrist
            joints = self._solve_ik(table_from_tool, seed)
            if joints is None:
                continue
            joints[-1] = _wrapped(joints[-1], around=home[-1])
            near_seed = np.abs(joints - seed)[:-1].max() < _MAX_FROM_SEED_RAD
            if near_seed and not self.collides(joints):
                return joints
        return None

    def plan(self, start: Array, *table_from_tool: Array) -> Trajectory:
        postures = [self.posture(pose) for pose in table_from_tool]
        goals = [joints for joints in postures if joints is not None]
        if not goals:
            raise NoPlanError(f"the tool cannot reach {_millimetres(table_from_tool[0])}")
        nearest = min(goals, key=lambda goal: np.linalg.norm(goal - start))
        return self.plan_joints(start, nearest)

    def plan_joints(self, start: Array, goal: Array) -> Trajectory:
        if self.collides(start) or self.collides(goal):
            raise NoPlanError("the arm would touch something at the start or the end of a move")
        if np.abs(goal - start).max() < _SAME_JOINTS_RAD:
            return timed(self._names, np.array([start, goal]), self._limits)
        move = self._plan_transfer(start, goal)
        if move is None:
            raise NoPlanError(f"no free path leads to {_millimetres(self.tool_pose(goal))}")
        return move

    def straight(self, start: Array, table_from_tool: Array) -> Trajectory:
        at_goal = np.abs(self.tool_pose(start) - table_from_tool).max() < _SAME_POSE
        points = np.array([start, start]) if at_goal else self._cartesian_path(start, table_from_tool)
        if points is None or np.abs(np.diff(points, axis=0)).max() > _MAX_JOINT_JUMP_RAD:
            raise NoPlanError(f"the tool cannot move straight to {_millimetres(table_from_tool)}")
        move = timed(self._names, points, self._limits, STRAIGHT_SHARE)
        if not self.is_free(move.positions):
            raise NoPlanError(f"the arm would touch something on its way to {_millimetres(table_from_tool)}")
        return move


def _azimuth(pose: Array, origin: Array) -> float:
    """The direction from the origin to the pose, about the vertical."""
    x, y = pose[:2, 3] - origin[:2]
    return np.arctan2(y, x)


def _wrapped(angle: float, *, around: float) -> float:
    """The same angle, within half a turn of `around`."""
    return (angle - around + np.pi) % (2 * np.pi) + around - np.pi


def _millimetres(pose: Array) -> str:
    x, y, z = 1000 * pose[:3, 3]
    return f"({x:.0f}, {y:.0f}, {z:.0f}) mm"
