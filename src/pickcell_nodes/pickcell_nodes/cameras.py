"""Subscribes to a camera in the way that it publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from pickcell_nodes.topics import Topic


class CameraFeed:
    """A reliable subscriber hears no best-effort publisher, and a best-effort one loses most large frames."""

    def __init__(
        self, node: Node, raw: Topic, callback: Callable[[Any], object], *, compressed: bool, serialised: bool = False
    ) -> None:
        """With `serialised`, the callback gets each frame as bytes."""
        self._node = node
        self._callback = callback
        self._serialised = serialised
        self._topic = Topic(f"{raw.name}/compressed", CompressedImage, raw.depth) if compressed else raw
        self._subscription = self._subscribe(ReliabilityPolicy.RELIABLE)

    def follow(self) -> bool:
        """Adapts to the publisher, and tells whether there is one."""
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        wanted = (
            ReliabilityPolicy.BEST_EFFORT if ReliabilityPolicy.BEST_EFFORT in offered else ReliabilityPolicy.RELIABLE
        )
        if publishers and wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(wanted)
        return bool(publishers)

    def _subscribe(self, reliability: ReliabilityPolicy) -> Any:
        quality = QoSProfile(depth=self._topic.depth, reliability=reliability)
        topic = self._topic
        return self._node.create_subscription(topic.type, topic.name, self._callback, quality, raw=self._serialised)
