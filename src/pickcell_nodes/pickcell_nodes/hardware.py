"""The arm's trajectory controller and the tool, over topics. The blocking calls need a node that spins elsewhere."""

import threading
import time
from functools import partial
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pickcell.arrays import Array
from pickcell.picking.motion import MotionError, Trajectory
from pickcell_nodes import convert, topics

_ARRIVED_RAD = 0.0015
_AT_REST_RAD_S = 0.02
_AT_START_RAD = 0.02
_GRACE_S = 3
_GRIP_REPORTS = 25


class Controller:
    """Moves are timed by the stamps of the joint states, so a simulator may run slower than the clock."""

    def __init__(self, node: Node, joint_names: list[str], feedback_s: float) -> None:
        self._names, self._feedback_s = joint_names, feedback_s
        self._changed = threading.Condition()
        self._positions, self._speed = np.zeros(len(joint_names)), 0.0
        self._stamp_s, self._heard = 0.0, -np.inf
        self._stopped = self._executing = False
        self._commands = topics.TRAJECTORY.publisher(node)
        topics.JOINT_STATES.subscribe(node, self._on_state)

    def joints(self) -> Array:
        with self._changed:
            if time.monotonic() - self._heard > self._feedback_s:
                raise MotionError("the arm does not report its joints")
            return self._positions

    def execute(self, trajectory: Trajectory) -> None:
        with self._changed:
            if self._stopped:
                raise MotionError("the arm was stopped")
            if np.abs(self.joints() - trajectory.positions[0]).max() > _AT_START_RAD:
                raise MotionError("the arm is not where the move starts")
            # The controller itself supplies the point at time zero.
            self._send(trajectory.times[1:], trajectory.positions[1:], trajectory.velocities[1:])
            self._executing, due_s = True, self._stamp_s + trajectory.times[-1]
            while (
                gap := np.abs(self._positions - trajectory.end).max()
            ) > _ARRIVED_RAD or self._speed > _AT_REST_RAD_S:
                if self._stamp_s > due_s + _GRACE_S:
                    raise MotionError(f"the arm did not arrive: a joint is {np.degrees(gap):.1f}° off")
                if not self._changed.wait(self._feedback_s):
                    raise MotionError("the arm stopped reporting its joints")
                if self._stopped:
                    raise MotionError("the arm was stopped")
            self._executing = False

    def stop(self) -> None:
        with self._changed:
            if self._executing:
                self._send(np.array([0.2]), self._positions[None], np.zeros((1, len(self._names))))
            self._stopped, self._executing = True, False
            self._changed.notify_all()

    def _send(self, times: Array, positions: Array, velocities: Array) -> None:
        points = [
            JointTrajectoryPoint(time_from_start=Duration(seconds=at).to_msg(), positions=where, velocities=speed)
            for at, where, speed in zip(times.tolist(), positions.tolist(), velocities.tolist(), strict=True)
        ]
        self._commands.publish(JointTrajectory(joint_names=self._names, points=points))

    def _on_state(self, state: JointState) -> None:
        positions = dict(zip(state.name, state.position, strict=False))
        velocities = dict(zip(state.name, state.velocity, strict=False))
        if all(np.isfinite(positions.get(name, np.nan)) for name in self._names):
            with self._changed:
                self._positions = np.array([positions[name] for name in self._names])
                self._speed = max(abs(velocities.get(name, 0)) for name in self._names)
                self._stamp_s, self._heard = convert.nanoseconds(state.header.stamp) / 1e9, time.monotonic()
                self._changed.notify_all()


class TopicTool:
    """A tool and a changer that report their state all the time. Each gets a number of reports to obey in."""

    def __init__(self, node: Node, feedback_s: float) -> None:
        self._feedback_s, self._changed, self._abandoned = feedback_s, threading.Condition(), False
        self._reports: dict[str, Any] = {}
        self._grip, self._lock, self._opening = (
            topic.publisher(node) for topic in (topics.GRIP, topics.LOCK, topics.OPENING)
        )
        topics.HOLDING.subscribe(node, partial(self._on_report, "its grip"))
        topics.MOUNTED.subscribe(node, partial(self._on_report, "its name"))

    def grip(self) -> bool:
        return self._obeys(self._grip, "its grip", True)

    def open(self) -> bool:
        return self._obeys(self._grip, "its grip", False)

    def holding(self) -> bool:
        return self._next("its grip")

    def mounted(self) -> str | None:
        return self._next("its name") or None

    def couple(self, tool: str | None) -> bool:
        return self._obeys(self._lock, "its name", tool or "")

    def spread(self, opening: float) -> None:
        if not self._abandoned:
            self._opening.publish(Float64(data=float(opening)))

    def abandon(self) -> None:
        """Ends all waiting, and keeps the grip as it is."""
        with self._changed:
            self._abandoned = True
            self._changed.notify_all()

    def _obeys(self, commands: Any, report: str, wanted: bool | str) -> bool:
        if not self._abandoned:
            commands.publish(Bool(data=bool(wanted)))
        return any(self._next(report) == wanted for _ in range(_GRIP_REPORTS))

    def _next(self, report: str) -> Any:
        with self._changed:
            self._reports.pop(report, None)
            if not self._changed.wait_for(lambda: self._abandoned or report in self._reports, self._feedback_s):
                raise MotionError(f"the tool does not report {report}")
            if self._abandoned:
                raise MotionError("the cell was shut down")
            return self._reports[report]

    def _on_report(self, report: str, message: Any) -> None:
        with self._changed:
            self._reports[report] = message.data
            self._changed.notify_all()
