"""An arm behind the stock Universal Robots driver's trajectory action."""

from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pickcell.config.cell import Cell
from pickcell.config.devices import Ur
from pickcell.core.errors import MotionError
from pickcell_nodes.devices.arm import TrajectoryArm
from pickcell_nodes.topics import Topic


class UrArm(TrajectoryArm):
    _slowest = 20
    """The pendant's speed slider stretches a move."""

    def __init__(self, node: Node, cell: Cell) -> None:
        ur = cell.ur or Ur()
        action = f"{ur.controller}/follow_joint_trajectory"
        self._name = ur.controller
        self._goal: Any = None
        self._result: Any = None
        self._client = ActionClient(node, FollowJointTrajectory, action)
        self._canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        super().__init__(node, cell, Topic(ur.joint_states, JointState, 1))

    def brake(self) -> None:
        """Cancels every goal, also one that another process sent. The slider would slow a braking trajectory."""
        self._canceller.call_async(CancelGoal.Request())
        if self._goal and not self._goal.done():
            self._goal.add_done_callback(lambda _: self._canceller.call_async(CancelGoal.Request()))

    def _send(self, trajectory: JointTrajectory) -> None:
        self._goal = None
        self._result = None
        if self._client.server_is_ready():
            self._goal = self._client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))

    def _controller_is_done(self) -> bool:
        if not self._goal:
            raise MotionError(f"{self._name} is not running")
        if not self._goal.done():
            return False
        if not self._goal.result().accepted:
            raise MotionError(f"{self._name} refused the move: is it active, and the pendant's program running?")
        self._result = self._result or self._goal.result().get_result_async()
        if not self._result.done():
            return False
        reply = self._result.result()
        if reply.status != GoalStatus.STATUS_SUCCEEDED:
            raise MotionError(f"{self._name} gave up: {reply.result.error_string or 'the move was cancelled'}")
        return True
