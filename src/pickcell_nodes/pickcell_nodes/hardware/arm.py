"""The arm, behind a ros2_control trajectory controller."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.errors import MotionError
from pickcell.core.trajectory import Trajectory
from pickcell_nodes import convert, topics

_ARRIVED_RAD = 0.0015
_AT_REST_RAD_S = 0.02
_AT_START_RAD = 0.02
_GRACE_S = 3
_BRAKING_S, _LAG_S, _FRESH_S = 0.1, 0.02, 0.11


class Controller(ABC):
    """Moves are timed by the stamps of the joint states, so a simulator may run slower than the clock."""

    _slowest = 1
    """How many times longer than planned a move may take."""

    def __init__(self, node: Node, cell: Cell, joint_states: topics.Topic) -> None:
        self._names, self._feedback_s = list(cell.robot.home_deg), cell.timeouts.feedback_s
        self._changed = threading.Condition()
        self._positions, self._velocities = np.zeros((2, len(self._names)))
        self._stamp_s, self._elapsed_s, self._heard = 0.0, 0.0, -np.inf
        self._stopped = self._executing = False
        joint_states.subscribe(node, self._on_state)

    @abstractmethod
    def _send(self, trajectory: JointTrajectory) -> None:
        """It replaces whatever the controller is doing."""

    @abstractmethod
    def _brake(self) -> None: ...

    @abstractmethod
    def _is_through(self) -> bool:
        """Whether the controller is done with the last trajectory. Raises `MotionError` if it has given up."""

    def joints(self) -> Array:
        with self._changed:
            if not self._changed.wait_for(lambda: time.monotonic() - self._heard < self._feedback_s, self._feedback_s):
                raise MotionError("the arm does not report its joints")
            return self._positions

    def execute(self, trajectory: Trajectory, watch: Callable[[Array], None]) -> None:
        with self._changed:
            if np.abs(self.joints() - trajectory.positions[0]).max() > _AT_START_RAD and not self._stopped:
                raise MotionError("the arm is not where the move starts")
            if self._stopped:
                raise MotionError("the arm was stopped")
            # The controller itself supplies the point at time zero.
            samples = (trajectory.times[1:], trajectory.positions[1:], trajectory.velocities[1:])
            self._send(convert.trajectory_message(self._names, *samples))
            self._executing, due_s = True, self._elapsed_s + self._slowest * trajectory.times[-1]
        away = np.abs(trajectory.positions - trajectory.end).max(axis=1) > 2 * _AT_START_RAD
        departed = away[0] or not away.any()
        while True:
            with self._changed:
                if not self._stopped and not self._changed.wait(self._feedback_s):
                    raise MotionError("the arm stopped reporting its joints")
                if self._stopped:
                    raise MotionError("the arm was stopped")
                gap, joints = np.abs(self._positions - trajectory.end).max(), self._positions
                through = self._is_through()
                # A move may end where it starts.
                departed |= gap > _AT_START_RAD or self._elapsed_s > due_s
                if through and departed and gap <= _ARRIVED_RAD and not self._is_moving():
                    self._executing = False
                    return
                if self._elapsed_s > due_s + _GRACE_S:
                    raise MotionError(f"the arm did not arrive: a joint is {np.degrees(gap):.1f}° off")
            watch(joints)

    def stop(self) -> None:
        with self._changed:
            if not self._stopped:
                self._brake()
            self._stopped = True
            self._changed.notify_all()

    def resume(self) -> None:
        with self._changed:
            self._stopped = self._executing = False

    def _is_moving(self) -> bool:
        return bool(np.abs(self._velocities).max() > _AT_REST_RAD_S)

    def _on_state(self, state: JointState) -> None:
        positions = dict(zip(state.name, state.position, strict=False))
        velocities = dict(zip(state.name, state.velocity, strict=False))
        if all(np.isfinite(positions.get(name, np.nan)) for name in self._names):
            with self._changed:
                self._positions = np.array([positions[name] for name in self._names])
                self._velocities = np.nan_to_num([velocities.get(name, 0.0) for name in self._names])
                before, self._stamp_s = self._stamp_s, convert.nanoseconds(state.header.stamp) / 1e9
                # A clock that jumps must neither end a move nor prolong it.
                self._elapsed_s += np.clip(self._stamp_s - before, 0, 1)
                self._heard = time.monotonic()
                self._changed.notify_all()


class TopicController(Controller):
    def __init__(self, node: Node, cell: Cell) -> None:
        self._owes_braking = False
        super().__init__(node, cell, topics.JOINT_STATES)
        self._commands = topics.TRAJECTORY.publisher(node)

    def _send(self, trajectory: JointTrajectory) -> None:
        self._commands.publish(trajectory)

    def _brake(self) -> None:
        """Aiming at old joints would throw the arm back, so it then waits for new ones."""
        self._owes_braking = time.monotonic() - self._heard > _FRESH_S
        if not self._owes_braking and (self._executing or self._is_moving()):
            ahead = self._positions + self._velocities * (_LAG_S + _BRAKING_S / 2)
            self._send(convert.trajectory_message(self._names, np.array([_BRAKING_S]), ahead[None], 0 * ahead[None]))

    def _on_state(self, state: JointState) -> None:
        with self._changed:
            super()._on_state(state)
            if self._owes_braking and self._stopped:
                self._brake()

    def _is_through(self) -> bool:
        """The topic tells nothing, so the joints alone decide."""
        return True
