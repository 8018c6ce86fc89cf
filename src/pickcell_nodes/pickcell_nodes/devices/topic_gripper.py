"""A gripper and a changer that are commanded, and report, on topics."""

from rclpy.node import Node
from std_msgs.msg import Bool, Float64

from pickcell.config.cell import Cell
from pickcell_nodes import topics
from pickcell_nodes.devices.gripper import GRIP, NAME, ReportingGripper


class TopicGripper(ReportingGripper):
    def __init__(self, node: Node, cell: Cell) -> None:
        super().__init__(node, cell)
        self._grip = topics.GRIP.publisher(node)
        self._lock = topics.LOCK.publisher(node)
        self._opening = topics.OPENING.publisher(node)
        topics.HOLDING.subscribe(node, lambda report: self._hear(GRIP, report.data))
        topics.MOUNTED.subscribe(node, lambda report: self._hear(NAME, report.data))

    def _set_grip(self, closed: bool) -> None:
        self._grip.publish(Bool(data=closed))

    def _set_lock(self, locked: bool) -> None:
        self._lock.publish(Bool(data=locked))

    def _set_opening(self, opening: float) -> None:
        self._opening.publish(Float64(data=opening))
