"""MoveIt, through moveit_py: OMPL for transfers and Pilz LIN for straight moves."""

from collections.abc import Sequence
from copy import copy
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import yaml
from moveit.core.kinematic_constraints import construct_joint_constraint
from moveit.core.robot_state import RobotState
from moveit.planning import MoveItPy, PlanRequestParameters
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from rclpy.logging import LoggingSeverity, set_logger_level
from shape_msgs.msg import SolidPrimitive

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import ConfigError
from pickcell.core.trajectory import Trajectory
from pickcell_nodes import convert
from pickcell_nodes.description import shipped_config
from pickcell_nodes.planners.base import BasePlanner
from pickcell_nodes.robot import GROUP, TOOL_FRAME, links_of_last_joint, read_urdf

_LOAD = "load"
_IK_TIMEOUT_S = 0.01
_PLANNING_ATTEMPTS = 3
_GOAL_TOLERANCE_RAD = 1e-6
_WORKSPACE_M = 5
"""The workspace's bound along each axis. It limits only mobile robots, but OMPL warns at each plan without one."""
_NO_LINE_WRAP = 10**9
"""A line width for YAML, in characters."""


class MoveItPlanner(BasePlanner):
    """At most one per process. That process must not end by Python's normal exit, during which moveit_py crashes."""

    def __init__(self, cell: Cell, namespace: str) -> None:
        urdf = read_urdf(cell.robot.urdf, scheme="file://")
        joint_limits = _joint_limits(cell)
        settings = yaml.safe_load(shipped_config("moveit.yaml").read_text())
        settings["robot_description"] = urdf
        settings["robot_description_semantic"] = cell.robot.srdf.read_text()
        settings["robot_description_planning"]["joint_limits"] = joint_limits
        # moveit_py files its parameters under the node's name alone, which matches no node in a namespace.
        with NamedTemporaryFile("w", suffix=".yaml") as file:
            yaml.safe_dump({"/**": {"ros__parameters": settings}}, file, width=_NO_LINE_WRAP)
            file.flush()
            try:
                self._moveit = MoveItPy("moveit", namespace, [file.name], provide_planning_service=False)
            except RuntimeError as error:
                raise ConfigError(f"MoveIt cannot load {cell.robot.urdf} and {cell.robot.srdf}: {error}") from None
        # MoveIt would log thirty lines for each item.
        set_logger_level("", LoggingSeverity.WARN)
        self._model = self._moveit.get_robot_model()
        if not self._model.has_joint_model_group(GROUP):
            raise ConfigError(f"{cell.robot.srdf}: there is no group '{GROUP}'")
        self._group = self._model.get_joint_model_group(GROUP)
        super().__init__(cell, self._group.active_joint_model_names)
        self._touch_links = links_of_last_joint(urdf, self._names[-1])
        self._component = self._moveit.get_planning_component(GROUP)
        min_corner = (-_WORKSPACE_M, -_WORKSPACE_M, -_WORKSPACE_M)
        max_corner = (_WORKSPACE_M, _WORKSPACE_M, _WORKSPACE_M)
        self._component.set_workspace(*min_corner, *max_corner)
        self._requests = {name: PlanRequestParameters(self._moveit, name) for name in ("transfer", "straight")}
        self._monitor = self._moveit.get_planning_scene_monitor()
        # Every plan is given its start state, and only this class changes the scene.
        self._monitor.stop_state_monitor()
        self._monitor.stop_scene_monitor()
        self._state = RobotState(self._model)
        self._state.set_to_default_values()

    def tool_pose(self, joints: Array) -> Array:
        return np.array(self._state_at(joints).get_global_link_transform(TOOL_FRAME))

    def collides(self, joints: Array) -> bool:
        with self._monitor.read_only() as scene:
            return scene.is_state_colliding(self._state_at(joints), GROUP)

    def carry(self, blocks: Sequence[Block]) -> None:
        """The tool and the item are one attached object, since MoveIt would count their touching as a collision."""
        with self._monitor.read_write() as scene:
            if blocks:
                load = _collision_object(_LOAD, TOOL_FRAME, blocks)
                scene.process_attached_collision_object(
                    AttachedCollisionObject(link_name=TOOL_FRAME, object=load, touch_links=self._touch_links)
                )
            else:
                scene.current_state.clear_attached_bodies()
            self._state = copy(scene.current_state)

    def _change_obstacles(self, gone: list[str], new: dict[str, Block]) -> None:
        with self._monitor.read_write() as scene:
            for name in gone:
                scene.apply_collision_object(CollisionObject(id=name, operation=CollisionObject.REMOVE))
            for name, block in new.items():
                scene.apply_collision_object(_collision_object(name, scene.planning_frame, [block]))

    def _base_position(self) -> Array:
        state = self._state_at(self._home)
        first_link = self._group.link_model_names[0]
        return np.array(state.get_global_link_transform(first_link))[:3, 3]

    def _solve_ik(self, table_from_tool: Array, seed: Array) -> Array | None:
        state = self._state_at(seed)
        solved = state.set_from_ik(GROUP, convert.pose_message(table_from_tool), TOOL_FRAME, _IK_TIMEOUT_S)
        return np.array(state.get_joint_group_positions(GROUP)) if solved else None

    def _plan_transfer(self, start: Array, goal: Array) -> Trajectory | None:
        for _ in range(_PLANNING_ATTEMPTS):
            move = self._plan("transfer", start, goal)
            if move and self.is_free(move.positions):
                return move
        return None

    def _cartesian_path(self, start: Array, table_from_tool: Array) -> Array | None:
        goal = self._solve_ik(table_from_tool, start)
        if goal is None:
            return None
        move = self._plan("straight", start, goal)
        return move.positions if move else None

    def _plan(self, kind: str, start: Array, goal: Array) -> Trajectory | None:
        self._component.set_start_state(robot_state=self._state_at(start))
        constraint = construct_joint_constraint(self._state_at(goal), self._group, _GOAL_TOLERANCE_RAD)
        self._component.set_goal_state(motion_plan_constraints=[constraint])
        result = self._component.plan(self._requests[kind])
        # A failed plan may hold a trajectory too.
        if not result:
            return None
        message = result.trajectory.get_robot_trajectory_msg().joint_trajectory
        times, positions, velocities = convert.samples_of(message, self._names)
        velocities[[0, -1]] = 0
        return Trajectory(self._names, times, positions, velocities)

    def _state_at(self, joints: Array) -> Any:
        """The one shared `RobotState`, set to these joint positions. The next call overwrites it."""
        self._state.set_joint_group_positions(GROUP, np.array(joints, float))
        self._state.update()
        return self._state


def _joint_limits(cell: Cell) -> dict[str, dict[str, bool | float]]:
    """The cell's limits, in the form of MoveIt's `joint_limits.yaml`."""
    speeds = cell.limits.speed.tolist()
    accelerations = cell.limits.acceleration.tolist()
    return {
        name: {
            "has_velocity_limits": True,
            "max_velocity": speed,
            "has_acceleration_limits": True,
            "max_acceleration": acceleration,
        }
        for name, speed, acceleration in zip(cell.robot.home_deg, speeds, accelerations, strict=True)
    }


def _collision_object(name: str, frame: str, blocks: Sequence[Block]) -> CollisionObject:
    boxes = CollisionObject(id=name, operation=CollisionObject.ADD)
    boxes.header.frame_id = frame
    boxes.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=block.size.tolist()) for block in blocks]
    boxes.primitive_poses = [convert.pose_message(block.table_from_block) for block in blocks]
    return boxes
