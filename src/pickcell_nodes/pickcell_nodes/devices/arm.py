"""What every arm behind a ros2_control trajectory controller does alike."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.clock import wait_for
from pickcell.core.errors import MotionError
from pickcell.core.trajectory import Trajectory
from pickcell_nodes import convert, topics
from pickcell_nodes.clocks import clock_of

_ARRIVED_RAD = 0.0015
_AT_REST_RAD_S = 0.02
_AT_START_RAD = 0.02
_GRACE_S = 3
_LONGEST_STAMP_STEP_S = 1
"""A clock that jumps must neither end a move nor prolong it."""


class TrajectoryArm(ABC):
    """It is an `Arm` for pick, and a `Brake` for the guard. Moves are timed by the stamps of the joint states."""

    _slowest = 1
    """How many times longer than planned a move may take."""

    def __init__(self, node: Node, cell: Cell, joint_states: topics.Topic) -> None:
        self._names = list(cell.robot.home_deg)
        self._feedback_s = cell.timeouts.feedback_s
        self._clock = clock_of(node)
        self._changed = threading.Condition()
        self._positions = np.zeros(len(self._names))
        self._velocities = np.zeros(len(self._names))
        self._samples = 0
        self._heard_s = -math.inf
        self._stamp_s = 0.0
        self._elapsed_s = 0.0
        self._stopped = False
        self._executing = False
        joint_states.subscribe(node, self._on_state)

    @abstractmethod
    def brake(self) -> None: ...

    @abstractmethod
    def _send(self, trajectory: JointTrajectory) -> None:
        """It replaces whatever the controller is doing."""

    @abstractmethod
    def _controller_is_done(self) -> bool:
        """With the last trajectory. Raises `MotionError` if the controller has given up."""

    def is_moving(self) -> bool:
        return bool(np.abs(self._velocities).max() > _AT_REST_RAD_S)

    def joints(self) -> Array:
        with self._changed:
            if not self._wait_for(lambda: self._clock() - self._heard_s < self._feedback_s):
                raise MotionError("the arm does not report its joints")
            return self._positions

    def execute(self, trajectory: Trajectory, watch: Callable[[Array], None]) -> None:
        due_s = self._start(trajectory)
        # A move that ends near its start has not arrived before it has left.
        is_far = np.abs(trajectory.positions - trajectory.end).max(axis=1) > 2 * _AT_START_RAD
        departed = is_far[0] or not is_far.any()
        while True:
            with self._changed:
                joints = self._next_sample()
                error_rad = np.abs(joints - trajectory.end).max()
                departed |= error_rad > _AT_START_RAD or self._elapsed_s > due_s
                if self._controller_is_done() and departed and error_rad <= _ARRIVED_RAD and not self.is_moving():
                    self._executing = False
                    return
                if self._elapsed_s > due_s + _GRACE_S:
                    raise MotionError(f"the arm did not arrive: a joint is {np.degrees(error_rad):.1f}° off")
            watch(joints)

    def stop(self) -> None:
        with self._changed:
            if not self._stopped and (self._executing or self.is_moving()):
                self.brake()
            self._stopped = True
            self._changed.notify_all()

    def resume(self) -> None:
        with self._changed:
            self._stopped = False
            self._executing = False

    def _start(self, trajectory: Trajectory) -> float:
        """Returns when the move is due to end."""
        with self._changed:
            offset_rad = np.abs(self.joints() - trajectory.positions[0]).max()
            self._check_not_stopped()
            if offset_rad > _AT_START_RAD:
                raise MotionError("the arm is not where the move starts")
            # The controller itself supplies the point at time zero.
            samples = (trajectory.times[1:], trajectory.positions[1:], trajectory.velocities[1:])
            self._send(convert.trajectory_message(self._names, *samples))
            self._executing = True
            return self._elapsed_s + self._slowest * trajectory.times[-1]

    def _next_sample(self) -> Array:
        seen = self._samples
        if not self._wait_for(lambda: self._stopped or self._samples > seen):
            raise MotionError("the arm stopped reporting its joints")
        self._check_not_stopped()
        return self._positions

    def _check_not_stopped(self) -> None:
        if self._stopped:
            raise MotionError("the arm was stopped")

    def _wait_for(self, predicate: Callable[[], bool]) -> bool:
        return wait_for(self._changed, predicate, self._feedback_s, self._clock)

    def _on_state(self, state: JointState) -> None:
        positions = dict(zip(state.name, state.position, strict=False))
        velocities = dict(zip(state.name, state.velocity, strict=False))
        if not all(math.isfinite(positions.get(name, math.nan)) for name in self._names):
            return
        stamp_s = convert.nanoseconds(state.header.stamp) / 1e9
        with self._changed:
            self._positions = np.array([positions[name] for name in self._names])
            self._velocities = np.nan_to_num([velocities.get(name, 0.0) for name in self._names])
            self._elapsed_s += min(max(stamp_s - self._stamp_s, 0), _LONGEST_STAMP_STEP_S)
            self._stamp_s = stamp_s
            self._heard_s = self._clock()
            self._samples += 1
            self._changed.notify_all()
