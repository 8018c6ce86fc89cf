"""The stock Universal Robots driver: its trajectory action, and the tool and the changer on its I/O."""

import threading
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory
from ur_msgs.msg import IOStates
from ur_msgs.srv import SetIO

from pickcell.config.cell import Cell
from pickcell.config.devices import Ur
from pickcell.core.errors import MotionError
from pickcell_nodes.hardware.arm import Controller
from pickcell_nodes.hardware.tool import GRIP, NAME, ReportingTool
from pickcell_nodes.topics import Topic


class UrController(Controller):
    _slowest = 20
    """The pendant's speed slider stretches a move."""

    def __init__(self, node: Node, cell: Cell, ur: Ur) -> None:
        super().__init__(node, cell, Topic(ur.joint_states, JointState, 1))
        self._name = ur.controller
        self._goal: Any = None
        self._result: Any = None
        self._client = ActionClient(node, FollowJointTrajectory, action := f"{ur.controller}/follow_joint_trajectory")
        self._canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")

    def _send(self, trajectory: JointTrajectory) -> None:
        self._goal, self._result = None, None
        if self._client.server_is_ready():
            self._goal = self._client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))

    def _brake(self) -> None:
        """Cancels every goal, also one that an earlier pick node sent. The slider would slow a braking trajectory."""
        self._canceller.call_async(CancelGoal.Request())
        if self._goal and not self._goal.done():
            self._goal.add_done_callback(lambda _: self._canceller.call_async(CancelGoal.Request()))

    def _is_through(self) -> bool:
        if not self._goal:
            raise MotionError(f"{self._name} is not running")
        if not self._goal.done():
            return False
        if not self._goal.result().accepted:
            raise MotionError(f"{self._name} refused the move: is it active, and the pendant's program running?")
        self._result = self._result or self._goal.result().get_result_async()
        if not self._result.done():
            return False
        if (reply := self._result.result()).status != GoalStatus.STATUS_SUCCEEDED:
            raise MotionError(f"{self._name} gave up: {reply.result.error_string or 'the move was cancelled'}")
        return True


class UrTool(ReportingTool):
    """The changer unlocks while its output is on, so it keeps its tool when the power fails."""

    def __init__(self, node: Node, cell: Cell, ur: Ur) -> None:
        super().__init__(cell)
        self._ur, self._cell, self._loose = ur, cell, False
        self._client = node.create_client(SetIO, f"{ur.io}/set_io")
        latest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(IOStates, f"{ur.io}/io_states", self._on_states, latest)

    def mounted(self) -> str | None:
        if not (name := super().mounted()) and self._loose:
            raise MotionError("a tool is at the changer, which should be locked and is not")
        return name

    def _set_grip(self, closed: bool) -> None:
        self._set(SetIO.Request.FUN_SET_DIGITAL_OUT, self._ur.grip_output, closed)

    def _set_lock(self, locked: bool) -> None:
        if self._ur.changer:
            self._set(SetIO.Request.FUN_SET_DIGITAL_OUT, self._ur.changer.unlock_output, not locked)

    def _set_opening(self, opening: float) -> None:
        """As a share of the tool's range."""
        tool = self._cell.sorting.catalogue.get(self._cell.robot.tool or self.last_mounted() or "")
        if tool and tool.jaw_mm and self._ur.opening_output is not None:
            share = np.interp(1000 * opening, tool.opening_mm, (0, 1))
            self._set(SetIO.Request.FUN_SET_ANALOG_OUT, self._ur.opening_output, share)

    def _set(self, function: int, pin: int, state: float) -> None:
        done = threading.Event()
        reply = self._client.call_async(SetIO.Request(fun=function, pin=pin, state=float(state)))
        reply.add_done_callback(lambda _: done.set())
        if not done.wait(self._timeouts.grip_s) and not reply.done():
            self._client.remove_pending_request(reply)
            raise MotionError(f"{self._ur.io} does not answer")
        if not reply.result().success:
            raise MotionError(f"{self._ur.io} did not set output {pin}")

    def _on_states(self, states: IOStates) -> None:
        high = {signal.pin for signal in states.digital_in_states if signal.state}
        self._hear(GRIP, self._ur.holding_input in high)
        if changer := self._ur.changer:
            number = sum(1 << bit for bit, pin in enumerate(changer.id_inputs) if pin in high)
            locked = number and changer.locked_input in high
            unlocking = any(signal.state for signal in states.digital_out_states if signal.pin == changer.unlock_output)
            self._loose = bool(number and not locked and not unlocking)
            names = {known: name for name, known in changer.ids.items()}
            self._hear(NAME, names.get(number, f"tool number {number}") if locked else "")
