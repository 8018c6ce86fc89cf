"""An action client that may be called while another thread spins its node."""

import threading
from typing import Any

from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.task import Future


class ThreadSafeActionClient(ActionClient):
    """rclpy notes a request only after it has sent it, and drops an answer that comes in between."""

    def __init__(self, node: Node, action_type: Any, name: str) -> None:
        self._sending = threading.Lock()
        super().__init__(node, action_type, name)

    def send_goal_async(self, *arguments: Any, **options: Any) -> Future:
        with self._sending:
            return super().send_goal_async(*arguments, **options)

    def result_async(self, goal: ClientGoalHandle) -> Future:
        with self._sending:
            return goal.get_result_async()

    def take_data(self) -> Any:
        with self._sending:
            return super().take_data()
