"""Tells when the cell can take its first capture. DDS drops what is sent before the receiver is discovered."""

from collections.abc import Iterable

from rclpy.node import Node
from std_msgs.msg import String

from pickcell_nodes import topics
from pickcell_nodes.description import STAGES

_RECEIVERS = {
    "sync": {topics.CAPTURE: {"pick"}, topics.TRIPLET: {"detect"}},
    "detect": {topics.ITEM_VIEWS: {"size", "barcode", "classify"}, topics.EVIDENCE: {"pick"}},
    "size": {topics.SIZE: {"pick", "barcode"}},
    "barcode": {topics.BARCODES: {"pick"}},
    "classify": {topics.GOODS: {"pick"}},
    "pick": {},
}


def announce(node: Node, name: str) -> None:
    """Publishes a stage's name twice a second while it knows of all its receivers."""
    if name not in STAGES:
        return
    publisher = topics.READY.publisher(node)

    def check() -> None:
        if all(wanted <= topic.listeners(node) for topic, wanted in _RECEIVERS[name].items()):
            publisher.publish(String(data=name))

    node.create_timer(0.5, check)


class Readiness:
    def __init__(self, node: Node, cameras: Iterable[str], *, compressed: bool = False) -> None:
        self._node, self._heard = node, set[str]()
        self._frames = [topic.name + "/compressed" * compressed for topic in topics.cameras(cameras).values()]
        topics.READY.subscribe(node, lambda name: self._heard.add(name.data))

    def __call__(self) -> bool:
        """Whether frames that the node publishes now reach every stage."""
        return self._heard >= set(STAGES) and all(map(self._node.count_subscribers, self._frames))
