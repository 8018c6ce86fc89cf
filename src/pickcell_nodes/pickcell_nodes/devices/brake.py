"""Brings an arm to rest, whichever process has set it in motion."""

import math
import threading
from collections import deque

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell.core.trajectory import Trajectory
from pickcell.manipulation.braking import brake_along, locate, standstill, straight_on
from pickcell_nodes import convert, topics
from pickcell_nodes.clocks import clock_of, every
from pickcell_nodes.devices.controller_link import ControllerLink
from pickcell_nodes.devices.joint_feed import JointFeed, Sample

_LEAD_S = 0.05
"""Braking begins this long after it is sent, so that the controller has it in time."""
_DELIVERY_S = 0.005
"""The usual time from sending a trajectory until the controller has it."""
_FRESH_S = 0.25
"""Braking that is aimed by an older state could throw the arm back."""
_CATCH_UP_S = 0.1
"""A process that was held up has fresh states after this long. If it has none, the driver is silent."""
_CHECK_S = 0.02
_KNOWN_MOVES = 3


class Brake:
    """Each process announces the moves that it sends, so that any can brake along them.

    A real arm lags behind its commands, so braking starts from the controller's own state where that is published.
    """

    def __init__(self, node: Node, cell: Cell, controller: ControllerLink, feed: JointFeed) -> None:
        self.speed_scaling = 1.0
        """By which the controller itself slows every trajectory."""
        self._names = list(cell.robot.home_deg)
        self._acceleration = cell.limits().acceleration
        self._controller = controller
        self._feed = feed
        self._clock = clock_of(node)
        self._turn = threading.RLock()
        self._moves: deque[Trajectory] = deque(maxlen=_KNOWN_MOVES)
        self._again_s = math.inf
        """When to brake again. The controller refuses a braking that has come too late."""
        self._cancel_s = math.inf
        self._announcements = topics.ARM_MOVE.publisher(node)
        topics.ARM_MOVE.subscribe(node, self._on_move)
        every(node, _CHECK_S, self._check)

    def announce(self, move: Trajectory) -> JointTrajectory:
        """Returns the message."""
        message = convert.trajectory_message(self._names, move.times, move.positions, move.velocities)
        self._announcements.publish(message)
        return message

    def apply(self) -> None:
        with self._turn:
            self.release()
            state = self._fresh_state()
            if not state:
                self._again_s = -math.inf
                self._cancel_s = self._clock() + _CATCH_UP_S
            elif state.is_moving:
                self._slow_down(state)
            else:
                self.hold(state)

    def hold(self, state: Sample) -> None:
        with self._turn:
            self.release()
            self._controller.send(self.announce(standstill(self._names, state.positions)))

    def release(self) -> None:
        """Drops what is still owed of a braking."""
        with self._turn:
            self._again_s = math.inf
            self._cancel_s = math.inf

    def _fresh_state(self) -> Sample | None:
        states = (self._controller.commanded.newest, self._feed.newest)
        return next((state for state in states if self._age_s(state) <= _FRESH_S), None)

    def _age_s(self, state: Sample) -> float:
        return self._clock() - state.heard_s

    def _slow_down(self, state: Sample) -> None:
        scaling = self.speed_scaling
        # The controller reports its velocities as the trajectory has them, whatever the scaling.
        velocities = state.velocities / scaling if state is self._feed.newest else state.velocities
        place = locate(self._moves, state.positions, velocities)
        place = place or straight_on(self._names, state.positions, velocities)
        if scaling < 1:
            # Its time does not keep up with the stamps, so this braking starts when it arrives.
            place = place.later(scaling * (self._age_s(state) + _DELIVERY_S))
            braking = brake_along(place, scaling * _LEAD_S, self._acceleration / scaling**2)
        else:
            # On a busy computer, this very computation can outlast the lead.
            for lead_s in (_LEAD_S, 3 * _LEAD_S):
                begins_s = self._age_s(state) + lead_s
                braking = brake_along(place, begins_s, self._acceleration)
                if begins_s - self._age_s(state) > _LEAD_S / 2:
                    break
        message = self.announce(braking)
        if scaling == 1:
            message.header.stamp = state.stamp
        self._controller.send(message)
        self._again_s = self._clock() + braking.times[-1] / scaling + _FRESH_S

    def _check(self) -> None:
        with self._turn:
            state = self._fresh_state()
            now = self._clock()
            if state and now > self._again_s:
                self.apply()
            elif state and not state.is_moving:
                self.release()
            elif now > self._cancel_s:
                self._cancel_s = math.inf
                self._controller.cancel()

    def _on_move(self, message: JointTrajectory) -> None:
        move = Trajectory(self._names, *convert.samples_of(message, self._names))
        with self._turn:
            self._moves.append(move)
