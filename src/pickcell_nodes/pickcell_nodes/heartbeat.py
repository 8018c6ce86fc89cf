"""Tells when a capture would reach every node. DDS drops what is sent before the sender has discovered the receiver.

The ROS graph cannot tell that: it goes on listing a killed node for many seconds, under the same name as its successor.
But a node that hears another's heartbeat has been discovered by it, with every subscription that it made before.
"""

import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import String

from pickcell_msgs import msg
from pickcell_nodes import topics
from pickcell_nodes.clocks import every
from pickcell_nodes.description import CHAIN

_PERIOD_S = 0.5
_SILENT_S = 2.5


@dataclass
class Heard:
    instance: str
    hears: set[str]
    first_s: float
    last_s: float


class Roster:
    """The nodes that are heard now. It must be made after the node's other subscriptions."""

    def __init__(self, node: Node, on_newcomer: Callable[[], object] = lambda: None) -> None:
        self._heard: dict[str, Heard] = {}
        self._on_newcomer = on_newcomer
        topics.HEARTBEAT.subscribe(node, self._on_heartbeat)

    def alive(self) -> dict[str, Heard]:
        now = time.monotonic()
        return {name: heard for name, heard in self._heard.copy().items() if now - heard.last_s < _SILENT_S}

    def missing(self) -> list[str]:
        alive = self.alive()
        return [name for name in CHAIN if name not in alive]

    def is_connected(self) -> bool:
        """Whether each node of the chain hears each."""
        alive = self.alive()
        instances = {heard.instance for heard in alive.values()}
        return alive.keys() >= set(CHAIN) and all(heard.hears >= instances for heard in alive.values())

    def _on_heartbeat(self, beat: msg.Heartbeat) -> None:
        now = time.monotonic()
        known = self._heard.get(beat.node)
        first_s = known.first_s if known and known.instance == beat.instance else now
        self._heard[beat.node] = Heard(beat.instance, set(beat.heard), first_s, now)
        if first_s == now:
            self._on_newcomer()


class Heartbeat:
    """Beats while the node is active, and publishes its name on `ready` while all are connected."""

    def __init__(self, node: Node, is_active: Callable[[], bool], is_able: Callable[[], bool]) -> None:
        self._name = node.get_name()
        self._instance = uuid.uuid4().hex
        self._is_active = is_active
        self._is_able = is_able
        self._beats = topics.HEARTBEAT.publisher(node)
        self._ready = topics.READY.publisher(node)
        self.roster = Roster(node, self._beat)
        every(node, _PERIOD_S, self._beat)

    def _beat(self) -> None:
        if not self._is_active():
            return
        heard = [one.instance for one in self.roster.alive().values()]
        self._beats.publish(msg.Heartbeat(node=self._name, instance=self._instance, heard=heard))
        if self.roster.is_connected() and self._is_able():
            self._ready.publish(String(data=self._name))


class Readiness:
    """For a program that publishes the cameras' frames."""

    def __init__(self, node: Node, cameras: Iterable[str]) -> None:
        self._node = node
        self._heard: set[str] = set()
        self._cameras = list(topics.cameras(cameras).values())
        topics.READY.subscribe(node, lambda name: self._heard.add(name.data))

    def __call__(self) -> bool:
        """Whether frames that the node publishes now reach every stage."""
        return self._heard >= set(CHAIN) and all("sync" in topic.listeners(self._node) for topic in self._cameras)
