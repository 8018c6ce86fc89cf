"""The portable planner: roboplan's RRT-Connect, inverse kinematics and TOPP-RA behind the `Motion` interface."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Protocol

import numpy as np
from roboplan import core, rrt, simple_ik, toppra
from scipy.spatial.transform import Rotation, Slerp

from pickcell.arrays import Array
from pickcell.errors import ConfigError
from pickcell.picking.cell import Robot
from pickcell.picking.motion import Block, NoPlanError, Trajectory
from pickcell_nodes.robot import GROUP, TOOL_FRAME, read_urdf

_CHECK_STEP_RAD = 0.01
_SEARCHES = 5
_LINE_STEP_M = 0.02
_LARGEST_LINE_STEP_RAD = 0.25
_SPECK = Block(np.array([0, 0, 5e-4]), np.full(3, 2e-4))
_COLOUR = np.ones(4)


class Arm(Protocol):
    def joints(self) -> Array: ...
    def execute(self, trajectory: Trajectory) -> None: ...
    def stop(self) -> None: ...


class PortablePlanner:
    def __init__(self, robot: Robot, arm: Arm) -> None:
        self.joints, self.execute, self.stop = arm.joints, arm.execute, arm.stop
        source = robot.urdf
        try:
            self._scene = core.Scene("cell", core.loadUrdfSceneDescriptionFromXml(read_urdf(source)))
            self._scene.importSrdf((source := robot.srdf).read_text())
            self._names = self._scene.getJointGroupInfo(GROUP).joint_names
            self._scene.importJointLimitsFromConfig(core.loadJointLimitsConfig(source := robot.joint_limits))
        except (RuntimeError, ValueError) as error:
            raise ConfigError(f"{source}: {error}") from None
        if self._names != list(robot.home_deg):
            raise ConfigError(f"{robot.urdf}: robot.home_deg must list these joints in order: {', '.join(self._names)}")
        self._home = np.radians(list(robot.home_deg.values()))
        self._obstacles: dict[str, Block] = {}
        self._carried: list[str] = []
        self._load: Sequence[Block] = []
        options = simple_ik.SimpleIkOptions(GROUP, 300, 1.0, 0, 0.3, 1e-4, 5e-5, 2e-4, check_collisions=False)
        self._ik = simple_ik.SimpleIk(self._scene, options)

    def tool_pose(self, joints: Array) -> Array:
        return self._scene.forwardKinematics(joints, TOOL_FRAME)

    def collides(self, joints: Array) -> bool:
        return self._scene.hasCollisions(joints)

    def set_obstacles(self, blocks: Mapping[str, Block]) -> None:
        wanted = {f"obstacle {name}": block for name, block in blocks.items()}
        for name in [name for name, block in self._obstacles.items() if wanted.get(name) is not block]:
            self._scene.removeGeometry(name)
            del self._obstacles[name]
        for name in [name for name in wanted if name not in self._obstacles]:
            block = wanted[name]
            self._scene.addBoxGeometry(name, "universe", core.Box(*block.size), block.table_from_block, _COLOUR)
            # roboplan would count two obstacles that touch as a collision.
            self._scene.setCollisions([(name, other) for other in self._obstacles], False)
            self._obstacles[name] = block
        self.carry(self._load)

    def carry(self, blocks: Sequence[Block]) -> None:
        # After a removal, roboplan's table of collision pairs is wrong until something is added.
        self._load = blocks = blocks or [_SPECK]
        for name in self._carried:
            self._scene.removeGeometry(name)
        self._carried = [f"carried {number}" for number in range(len(blocks))]
        # roboplan ignores the offset of a fixed frame, so the blocks hang on the last joint.
        wrist = self._names[-1]
        wrist_from_tool = np.linalg.inv(self._scene.forwardKinematics(self._home, wrist)) @ self.tool_pose(self._home)
        for name, block in zip(self._carried, blocks, strict=True):
            self._scene.addBoxGeometry(
                name, wrist, core.Box(*block.size), wrist_from_tool @ block.table_from_block, _COLOUR
            )
        self._scene.setCollisions(list(combinations(self._carried, 2)), False)

    def plan(self, start: Array, table_from_tool: Array) -> Trajectory:
        solutions = (self._solve(table_from_tool, seed) for seed in self._seeds(table_from_tool))
        goals = [goal for goal in solutions if goal is not None and not self.collides(goal)]
        if not goals:
            raise NoPlanError(f"the tool cannot reach {_millimetres(table_from_tool)}")
        return self.plan_joints(start, min(goals, key=lambda goal: np.linalg.norm(goal - start)))

    def plan_joints(self, start: Array, goal: Array) -> Trajectory:
        if self.collides(start) or self.collides(goal):
            raise NoPlanError("the arm would touch something at the start or the end of a move")
        # A path that grazes something can collide once it is timed, and then another is searched for.
        for attempt in range(-int(self._is_free(np.array([start, goal]))), _SEARCHES):
            path = self._path([start, goal]) if attempt < 0 else self._search(start, goal, attempt)
            with suppress(NoPlanError):
                return self._timed(path, toppra.SplineFittingMode.Hermite)
        raise NoPlanError(f"no free path leads to {_millimetres(self.tool_pose(goal))}")

    def straight(self, start: Array, table_from_tool: Array) -> Trajectory:
        ends = np.array([self.tool_pose(start), table_from_tool])
        turn = Slerp([0, 1], Rotation.from_matrix(ends[:, :3, :3]))
        steps = 2 + int(np.linalg.norm(ends[1, :3, 3] - ends[0, :3, 3]) / _LINE_STEP_M)
        points = [start]
        for share in np.linspace(0, 1, steps + 1)[1:]:
            pose = (1 - share) * ends[0] + share * ends[1]
            pose[:3, :3] = turn(share).as_matrix()
            joints = self._solve(pose, points[-1])
            if joints is None or np.abs(joints - points[-1]).max() > _LARGEST_LINE_STEP_RAD:
                raise NoPlanError(f"the tool cannot move straight to {_millimetres(table_from_tool)}")
            points.append(joints)
        return self._timed(self._path(points), toppra.SplineFittingMode.Cubic)

    def _search(self, start: Array, goal: Array, seed: int) -> core.JointPath:
        search = rrt.RRT(
            self._scene, rrt.RRTOptions(GROUP, 5000, 1.0, _CHECK_STEP_RAD, max_planning_time=5, rrt_connect=True)
        )
        search.setRngSeed(seed)
        try:
            path = search.plan(core.JointConfiguration(self._names, start), core.JointConfiguration(self._names, goal))
        except RuntimeError:
            raise NoPlanError(f"no free path leads to {_millimetres(self.tool_pose(goal))}") from None
        return core.PathShortcutter(self._scene, core.PathShortcuttingOptions(GROUP, _CHECK_STEP_RAD)).shortcut(path)

    def _seeds(self, table_from_tool: Array) -> Iterator[Array]:
        """The home posture, turned to face the goal. Starting there keeps the elbow up and the wrist unflipped."""
        base = self._scene.forwardKinematics(self._home, self._names[0])[:2, 3]
        home, goal = (complex(*(pose[:2, 3] - base)) for pose in (self.tool_pose(self._home), table_from_tool))
        for wrist in (0, -2, 2):
            seed = self._home.copy()
            seed[0] += np.angle(goal) - np.angle(home)
            seed[-1] += wrist
            yield seed

    def _solve(self, table_from_tool: Array, seed: Array) -> Array | None:
        goal, solution = core.CartesianConfiguration("", TOOL_FRAME, table_from_tool), core.JointConfiguration()
        solved = self._ik.solveIk(goal, core.JointConfiguration(self._names, seed), solution)
        return np.array(solution.positions) if solved else None

    def _path(self, points: list[Array]) -> core.JointPath:
        path = core.JointPath()
        path.joint_names, path.positions = self._names, points
        return path

    def _timed(self, path: core.JointPath, mode: toppra.SplineFittingMode) -> Trajectory:
        if np.ptp(path.positions, axis=0).max() < 1e-5:
            ends = np.array([path.positions[0], path.positions[-1]])
            return Trajectory(self._names, np.array([0, 0.1]), ends, np.zeros_like(ends))
        try:
            timed = toppra.PathParameterizerTOPPRA(self._scene, GROUP).generate(path, toppra.TOPPRAOptions(0.01, mode))
        except RuntimeError as error:
            raise NoPlanError(f"a move cannot be timed: {error}") from None
        trajectory = Trajectory(self._names, *map(np.array, (timed.times, timed.positions, timed.velocities)))
        # A spline through a free path need not be free.
        if not self._is_free(trajectory.positions):
            raise NoPlanError(
                f"the arm would touch something on its way to {_millimetres(self.tool_pose(trajectory.end))}"
            )
        return trajectory

    def _is_free(self, points: Array) -> bool:
        along = np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])
        stations = np.linspace(0, along[-1], 2 + int(along[-1] / _CHECK_STEP_RAD))
        return not any(map(self.collides, np.column_stack([np.interp(stations, along, joint) for joint in points.T])))


def _millimetres(pose: Array) -> str:
    return "({:.0f}, {:.0f}, {:.0f}) mm".format(*1000 * pose[:3, 3])
