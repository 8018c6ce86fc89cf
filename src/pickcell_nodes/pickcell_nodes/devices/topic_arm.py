"""An arm whose controller takes trajectories on a topic."""

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell_nodes import convert, topics
from pickcell_nodes.devices.arm import TrajectoryArm

_BRAKING_S = 0.1
_LAG_S = 0.02
"""From measuring the joints until the controller has the command."""
_FRESH_S = 0.11
"""One period of joint states at 10 Hz, and a little more."""


class TopicArm(TrajectoryArm):
    def __init__(self, node: Node, cell: Cell) -> None:
        self._owes_braking = False
        self._commands = topics.TRAJECTORY.publisher(node)
        super().__init__(node, cell, topics.JOINT_STATES)

    def brake(self) -> None:
        """Aiming at old joints would throw the arm back, so it then waits for new ones."""
        with self._changed:
            self._owes_braking = self._clock() - self._heard_s > _FRESH_S
            if not self._owes_braking:
                rest = self._positions + self._velocities * (_LAG_S + _BRAKING_S / 2)
                still = np.zeros_like(rest)
                self._send(convert.trajectory_message(self._names, np.array([_BRAKING_S]), rest[None], still[None]))

    def resume(self) -> None:
        with self._changed:
            self._owes_braking = False
            super().resume()

    def _send(self, trajectory: JointTrajectory) -> None:
        self._commands.publish(trajectory)

    def _controller_is_done(self) -> bool:
        """The topic tells nothing, so the joints alone decide."""
        return True

    def _on_state(self, state: JointState) -> None:
        with self._changed:
            super()._on_state(state)
            if self._owes_braking:
                self.brake()
