"""What both planners do alike: choosing a posture, checking a path, and keeping track of the obstacles."""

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
_LARGEST_LINE_STEP_RAD = 0.5


class BasePlanner(ABC):
    def __init__(self, cell: Cell, joint_names: list[str]) -> None:
        if joint_names != list(cell.robot.home_deg):
            raise ConfigError(f"{cell.path}: robot.home_deg must list these joints in order: {', '.join(joint_names)}")
        self._names, self._home, self._limits = joint_names, cell.robot.home, cell.limits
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
    def _base(self) -> Array:
        """A point on the first joint's axis."""

    @abstractmethod
    def _solve(self, table_from_tool: Array, seed: Array) -> Array | None: ...

    @abstractmethod
    def _transfer(self, start: Array, goal: Array) -> Trajectory | None: ...

    @abstractmethod
    def _line(self, start: Array, table_from_tool: Array) -> Array | None:
        """Joint positions along the straight line, a few centimetres apart at most."""

    def set_obstacles(self, blocks: Mapping[str, Block]) -> None:
        wanted = {f"obstacle {name}": block for name, block in blocks.items()}
        before, self._obstacles = self._obstacles, {name: block.numbers for name, block in wanted.items()}
        gone = [name for name in before if before[name] != self._obstacles.get(name)]
        new = {name: block for name, block in wanted.items() if before.get(name) != self._obstacles[name]}
        if gone or new:
            self._change_obstacles(gone, new)

    def is_free(self, points: Array) -> bool:
        along = distances(points)
        stations = np.linspace(0, along[-1], 2 + int(along[-1] / CHECK_STEP_RAD))
        return not any(map(self.collides, np.column_stack([np.interp(stations, along, joint) for joint in points.T])))

    def posture(self, table_from_tool: Array) -> Array | None:
        """Found from the home posture, turned to face the goal. That keeps the elbow up and the wrist unflipped."""
        base, home = self._base()[:2], self._home
        before, after = (complex(*(pose[:2, 3] - base)) for pose in (self.tool_pose(home), table_from_tool))
        for wrist in (0, -2, 2):
            seed = home.copy()
            seed[0] += np.angle(after) - np.angle(before)
            seed[-1] += wrist
            if (joints := self._solve(table_from_tool, seed)) is not None:
                joints[-1] = (joints[-1] - home[-1] + np.pi) % (2 * np.pi) + home[-1] - np.pi
                if np.abs(joints - seed)[:-1].max() < 2 and not self.collides(joints):
                    return joints
        return None

    def plan(self, start: Array, *table_from_tool: Array) -> Trajectory:
        if not (goals := [goal for goal in map(self.posture, table_from_tool) if goal is not None]):
            raise NoPlanError(f"the tool cannot reach {_millimetres(table_from_tool[0])}")
        return self.plan_joints(start, min(goals, key=lambda goal: np.linalg.norm(goal - start)))

    def plan_joints(self, start: Array, goal: Array) -> Trajectory:
        if self.collides(start) or self.collides(goal):
            raise NoPlanError("the arm would touch something at the start or the end of a move")
        if np.abs(goal - start).max() < 1e-3:
            return timed(self._names, np.array([start, goal]), self._limits)
        if not (move := self._transfer(start, goal)):
            raise NoPlanError(f"no free path leads to {_millimetres(self.tool_pose(goal))}")
        return move

    def straight(self, start: Array, table_from_tool: Array) -> Trajectory:
        still = np.abs(self.tool_pose(start) - table_from_tool).max() < 1e-4
        points = np.array([start, start]) if still else self._line(start, table_from_tool)
        if points is None or np.abs(np.diff(points, axis=0)).max() > _LARGEST_LINE_STEP_RAD:
            raise NoPlanError(f"the tool cannot move straight to {_millimetres(table_from_tool)}")
        move = timed(self._names, points, self._limits, STRAIGHT_SHARE)
        if not self.is_free(move.positions):
            raise NoPlanError(f"the arm would touch something on its way to {_millimetres(table_from_tool)}")
        return move


def _millimetres(pose: Array) -> str:
    return "({:.0f}, {:.0f}, {:.0f}) mm".format(*1000 * pose[:3, 3])
