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
_IK_S = 0.01
_SEARCHES = 3


class MoveItPlanner(BasePlanner):
    """There can be one in a process, and that process must not end by Python's own exit, in which moveit_py crashes."""

    def __init__(self, cell: Cell, namespace: str) -> None:
        urdf = read_urdf(cell.robot.urdf, scheme="file://")
        limits = {
            name: {"has_velocity_limits": True, "max_velocity": speed}
            | {"has_acceleration_limits": True, "max_acceleration": acceleration}
            for name, speed, acceleration in zip(
                cell.robot.home_deg, cell.limits.speed.tolist(), cell.limits.acceleration.tolist(), strict=True
            )
        }
        settings = yaml.safe_load(shipped_config("moveit.yaml").read_text())
        settings |= {"robot_description": urdf, "robot_description_semantic": cell.robot.srdf.read_text()}
        settings["robot_description_planning"]["joint_limits"] = limits
        # moveit_py files its parameters under the node's name alone, which matches no node in a namespace.
        with NamedTemporaryFile("w", suffix=".yaml") as file:
            yaml.safe_dump({"/**": {"ros__parameters": settings}}, file, width=10**9)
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
        self._touching = links_of_last_joint(urdf, self._names[-1])
        self._component = self._moveit.get_planning_component(GROUP)
        # It limits only mobile robots, but OMPL warns at each plan without one.
        self._component.set_workspace(-5, -5, -5, 5, 5, 5)
        self._requests = {name: PlanRequestParameters(self._moveit, name) for name in ("transfer", "straight")}
        self._monitor = self._moveit.get_planning_scene_monitor()
        # Every plan states its start, and the scene is the cell's alone.
        self._monitor.stop_state_monitor()
        self._monitor.stop_scene_monitor()
        self._probe = RobotState(self._model)
        self._probe.set_to_default_values()

    def tool_pose(self, joints: Array) -> Array:
        return np.array(self._at(joints).get_global_link_transform(TOOL_FRAME))

    def collides(self, joints: Array) -> bool:
        with self._monitor.read_only() as scene:
            return scene.is_state_colliding(self._at(joints), GROUP)

    def carry(self, blocks: Sequence[Block]) -> None:
        """The tool and the item are one attached object, since MoveIt would count their touching as a collision."""
        with self._monitor.read_write() as scene:
            if blocks:
                load = _boxes(_LOAD, TOOL_FRAME, blocks)
                scene.process_attached_collision_object(
                    AttachedCollisionObject(link_name=TOOL_FRAME, object=load, touch_links=self._touching)
                )
            else:
                scene.current_state.clear_attached_bodies()
            self._probe = copy(scene.current_state)

    def _change_obstacles(self, gone: list[str], new: dict[str, Block]) -> None:
        with self._monitor.read_write() as scene:
            for name in gone:
                scene.apply_collision_object(CollisionObject(id=name, operation=CollisionObject.REMOVE))
            for name, block in new.items():
                scene.apply_collision_object(_boxes(name, scene.planning_frame, [block]))

    def _base(self) -> Array:
        return np.array(self._at(self._home).get_global_link_transform(self._group.link_model_names[0]))[:3, 3]

    def _solve(self, table_from_tool: Array, seed: Array) -> Array | None:
        state = self._at(seed)
        solved = state.set_from_ik(GROUP, convert.pose_message(table_from_tool), TOOL_FRAME, _IK_S)
        return np.array(state.get_joint_group_positions(GROUP)) if solved else None

    def _transfer(self, start: Array, goal: Array) -> Trajectory | None:
        moves = (self._plan("transfer", start, goal) for _ in range(_SEARCHES))
        return next((move for move in moves if move and self.is_free(move.positions)), None)

    def _line(self, start: Array, table_from_tool: Array) -> Array | None:
        goal = self._solve(table_from_tool, start)
        move = None if goal is None else self._plan("straight", start, goal)
        return move.positions if move else None

    def _plan(self, kind: str, start: Array, goal: Array) -> Trajectory | None:
        self._component.set_start_state(robot_state=self._at(start))
        constraint = construct_joint_constraint(self._at(goal), self._group, 1e-6)
        self._component.set_goal_state(motion_plan_constraints=[constraint])
        # A failed plan may hold a trajectory too.
        if not (result := self._component.plan(self._requests[kind])):
            return None
        message = result.trajectory.get_robot_trajectory_msg().joint_trajectory
        times, positions, velocities = convert.samples_of(message, self._names)
        velocities[[0, -1]] = 0
        return Trajectory(self._names, times, positions, velocities)

    def _at(self, joints: Array) -> Any:
        self._probe.set_joint_group_positions(GROUP, np.array(joints, float))
        self._probe.update()
        return self._probe


def _boxes(name: str, frame: str, blocks: Sequence[Block]) -> CollisionObject:
    boxes = CollisionObject(id=name, operation=CollisionObject.ADD)
    boxes.header.frame_id = frame
    boxes.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=block.size.tolist()) for block in blocks]
    boxes.primitive_poses = [convert.pose_message(block.table_from_block) for block in blocks]
    return boxes
