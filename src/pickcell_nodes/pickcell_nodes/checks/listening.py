"""Collects what is published for a few seconds."""

import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

_DISCOVERY_S = 10
_LISTEN_S = 1
_POLL_S = 0.05


def listen(node: Node, types: dict[str, Any]) -> dict[str, list[Any]]:
    """By topic, the messages of a second after all have been heard, or after it has waited in vain for some."""
    heard: dict[str, list[Any]] = {topic: [] for topic in types}
    for topic, kind in types.items():
        node.create_subscription(kind, topic, heard[topic].append, qos_profile_sensor_data)
    deadline = time.monotonic() + _DISCOVERY_S
    while not all(heard.values()) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    time.sleep(_LISTEN_S)
    return {topic: messages.copy() for topic, messages in heard.items()}
