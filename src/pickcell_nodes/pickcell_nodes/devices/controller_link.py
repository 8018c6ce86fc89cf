"""Sends trajectories to a ros2_control trajectory controller: by its action, or else by its topic."""

from importlib.util import find_spec
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pickcell.core.errors import MotionError
from pickcell_nodes import topics
from pickcell_nodes.action_client import ThreadSafeActionClient
from pickcell_nodes.clocks import clock_of
from pickcell_nodes.devices.joint_feed import JointFeed
from pickcell_nodes.devices.sampling import SAMPLE_S, sample


def trajectory_action() -> Any:
    """`FollowJointTrajectory`, or None where control_msgs is not installed, as in the environment of `./run`."""
    if not find_spec("control_msgs"):
        return None
    from control_msgs.action import FollowJointTrajectory

    return FollowJointTrajectory


class ControllerLink:
    def __init__(self, node: Node, controller: str, names: list[str]) -> None:
        action = topics.trajectory_action(controller)
        self.name = controller
        self._action_type = trajectory_action()
        self._client = ThreadSafeActionClient(node, self._action_type, action) if self._action_type else None
        self._canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        self._publisher = topics.trajectory(controller).publisher(node)
        self.commanded = JointFeed(names, clock_of(node))
        """Where the controller wants the joints. It tells that only while it is active."""
        if self._action_type:
            from control_msgs.msg import JointTrajectoryControllerState

            sample(node, JointTrajectoryControllerState, f"{controller}/controller_state", SAMPLE_S, self._on_state)
        self._goal: Any = None
        self._result: Any = None

    @property
    def has_action(self) -> bool:
        return self._client is not None and self._client.server_is_ready()

    @property
    def is_running(self) -> bool:
        return self.has_action or self._publisher.get_subscription_count() > 0

    def send(self, trajectory: JointTrajectory) -> None:
        """It replaces whatever the controller is doing, also for another process."""
        self._goal = None
        self._result = None
        if self._client and self.has_action:
            self._goal = self._client.send_goal_async(self._action_type.Goal(trajectory=trajectory))
        else:
            self._publisher.publish(trajectory)

    def cancel(self) -> None:
        """Ends every goal, and the controller holds its joints at once. The topic has no such thing."""
        if not self.has_action:
            return
        self._canceller.call_async(CancelGoal.Request())
        if self._goal and not self._goal.done():
            self._goal.add_done_callback(lambda _: self._canceller.call_async(CancelGoal.Request()))

    def is_done(self) -> bool:
        """With the last trajectory, as far as is known. Raises `MotionError` if the controller has given up."""
        if not self._client or not self._goal:
            return True
        if not self._goal.done():
            return False
        if not self._goal.result().accepted:
            raise MotionError(f"{self.name} refused the move: is it active?")
        self._result = self._result or self._client.result_async(self._goal.result())
        if not self._result.done():
            return False
        reply = self._result.result()
        if reply.status != GoalStatus.STATUS_SUCCEEDED:
            raise MotionError(f"{self.name} gave up: {reply.result.error_string or 'the move was cancelled'}")
        return True

    def _on_state(self, state: Any) -> None:
        wanted = state.reference
        joints = JointState(name=state.joint_names, position=wanted.positions, velocity=wanted.velocities)
        joints.header = state.header
        self.commanded.hear(joints)
