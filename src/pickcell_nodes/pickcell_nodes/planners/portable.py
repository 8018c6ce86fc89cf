"""The portable planner: roboplan's collision checks, inverse kinematics and RRT-Connect."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise, takewhile
from operator import eq

import numpy as np
from roboplan import core, rrt, simple_ik
from scipy.spatial.transform import Rotation, Slerp

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import ConfigError
from pickcell.core.trajectory import Trajectory
from pickcell.manipulation.timing import joined, timed
from pickcell_nodes.planners.base import CHECK_STEP_RAD, BasePlanner
from pickcell_nodes.robot import GROUP, TOOL_FRAME, read_urdf

_SEARCHES, _SEARCH_S = 3, 2
_LINE_STEP_M = 0.05
_CORNER_S = 0.3
_COLOUR = np.ones(4)


class PortablePlanner(BasePlanner):
    def __init__(self, cell: Cell) -> None:
        source = cell.robot.urdf
        try:
            # Inverse kinematics is faster in a scene without obstacles.
            urdf = read_urdf(source)
            self._scene, self._bare = (core.Scene(name, core.loadUrdfSceneDescriptionFromXml(urdf)) for name in "ab")
            for scene in (self._scene, self._bare):
                scene.importSrdf((source := cell.robot.srdf).read_text())
            names = self._scene.getJointGroupInfo(GROUP).joint_names
        except (RuntimeError, ValueError) as error:
            raise ConfigError(f"{source}: {error}") from None
        super().__init__(cell, names)
        self._placed: dict[str, Block] = {}
        self._load: Sequence[Block] = []
        self._stack: list[tuple[str, list[float]]] = []
        self._outdated = False
        wrist = self._scene.forwardKinematics(self._home, names[-1])
        self._wrist_from_tool = np.linalg.inv(wrist) @ self.tool_pose(self._home)
        options = simple_ik.SimpleIkOptions(GROUP, 60, 1.0, 0, 0.8, 1e-4, 5e-5, 2e-4, check_collisions=False)
        self._ik = simple_ik.SimpleIk(self._bare, options)

    def tool_pose(self, joints: Array) -> Array:
        return self._scene.forwardKinematics(joints, TOOL_FRAME)

    def collides(self, joints: Array) -> bool:
        if self._outdated:
            self._update_scene()
        return self._scene.hasCollisions(joints)

    def carry(self, blocks: Sequence[Block]) -> None:
        self._load, self._outdated = blocks, True

    def _change_obstacles(self, gone: list[str], new: dict[str, Block]) -> None:
        self._placed = {name: block for name, block in self._placed.items() if name not in gone} | new
        self._outdated = True

    def _update_scene(self) -> None:
        """The scene is a stack: removing any box but the newest makes Pinocchio check the wrong pairs from then on."""
        boxes = [("universe", block, block.table_from_block) for block in self._placed.values()]
        # roboplan ignores the offset of a fixed frame, so the load hangs on the last joint.
        boxes += [(self._names[-1], block, self._wrist_from_tool @ block.table_from_block) for block in self._load]
        before, self._stack, self._outdated = self._stack, [(frame, block.numbers) for frame, block, _ in boxes], False
        kept = len(list(takewhile(bool, map(eq, before, self._stack))))
        for number in reversed(range(kept, len(before))):
            self._scene.removeGeometry(f"box {number}")
        for number, (frame, block, pose) in enumerate(boxes[kept:], kept):
            self._scene.addBoxGeometry(name := f"box {number}", frame, core.Box(*block.size), pose, _COLOUR)
            # Boxes on one frame may touch.
            self._scene.setCollisions([(name, f"box {n}") for n in range(number) if boxes[n][0] == frame], False)

    def _base(self) -> Array:
        return self._scene.forwardKinematics(self._home, self._names[0])[:3, 3]

    def _solve(self, table_from_tool: Array, seed: Array) -> Array | None:
        goal, solution = core.CartesianConfiguration("", TOOL_FRAME, table_from_tool), core.JointConfiguration()
        solved = self._ik.solveIk(goal, core.JointConfiguration(self._names, seed), solution)
        return np.array(solution.positions) if solved else None

    def _transfer(self, start: Array, goal: Array) -> Trajectory | None:
        for attempt in range(-1, _SEARCHES):
            points = np.array([start, goal]) if attempt < 0 else self._search(start, goal, attempt)
            if points is None:
                return None
            if self.is_free(points):
                moves = (timed(self._names, np.array(ends), self._limits) for ends in pairwise(points))
                return reduce(lambda a, b: joined(a, b, _CORNER_S, self._limits, self.is_free), moves)
        return None

    def _line(self, start: Array, table_from_tool: Array) -> Array | None:
        ends = np.array([self.tool_pose(start), table_from_tool])
        steps = 2 + int(np.linalg.norm(ends[1, :3, 3] - ends[0, :3, 3]) / _LINE_STEP_M)
        shares, points = np.linspace(0, 1, steps + 1)[1:], [start]
        turns = Slerp([0, 1], Rotation.from_matrix(ends[:, :3, :3]))(shares).as_matrix()
        for share, turn in zip(shares, turns, strict=True):
            pose = (1 - share) * ends[0] + share * ends[1]
            pose[:3, :3] = turn
            if (joints := self._solve(pose, points[-1])) is None:
                return None
            points.append(joints)
        return np.array(points)

    def _search(self, start: Array, goal: Array, seed: int) -> Array | None:
        step = CHECK_STEP_RAD / 2
        search = rrt.RRT(
            self._scene, rrt.RRTOptions(GROUP, 5000, 1.0, step, max_planning_time=_SEARCH_S, rrt_connect=True)
        )
        search.setRngSeed(seed)
        try:
            path = search.plan(core.JointConfiguration(self._names, start), core.JointConfiguration(self._names, goal))
        except RuntimeError:
            return None
        shortcutter = core.PathShortcutter(self._scene, core.PathShortcuttingOptions(GROUP, step))
        return np.array(shortcutter.shortcut(path).positions)
