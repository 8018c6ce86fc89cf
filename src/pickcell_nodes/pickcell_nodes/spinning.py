"""Nodes that spin in a thread: for the arm, and for programs that play the cell's surroundings."""

import os
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pickcell.core.memory import keep_freed_memory
from pickcell_nodes.description import environment
from pickcell_nodes.middleware import shipped_variables

_DOMAINS = 100
"""Above these, DDS would use ports that Linux hands out to other programs."""


@contextmanager
def private_node(name: str) -> Iterator[Node]:
    """A spinning node in a new namespace and a random domain, which this process's children inherit.

    So it cannot command a real arm, nor hear another run on the same computer, nor leave that computer.
    """
    variables = environment() | shipped_variables() | {"ROS_DOMAIN_ID": str(1 + secrets.randbelow(_DOMAINS))}
    with node_in(f"/cell_{secrets.token_hex(4)}", name, variables) as node:
        yield node


@contextmanager
def node_in(namespace: str, name: str, variables: Mapping[str, str] | None = None) -> Iterator[Node]:
    """A spinning node with a context of its own. The variables are set for this process and its children."""
    os.environ.update(variables or {})
    keep_freed_memory()
    context = rclpy.Context()
    rclpy.init(
        args=[name, "--ros-args", "--disable-external-lib-logs"],
        context=context,
        signal_handler_options=SignalHandlerOptions.NO,
    )
    node = Node(name, namespace=namespace, context=context)
    try:
        with spinning(node):
            yield node
    finally:
        context.shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[Node]:
    """Spins the node in a thread of its own, and destroys it at the end."""
    executor = SingleThreadedExecutor(context=node.context)
    done = threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            # rclpy raises this if another thread destroys a subscription at the wrong moment.
            with suppress(InvalidHandle):
                executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        executor.wake()
        thread.join()
        for waitable in list(node.waitables):
            waitable.destroy()
        node.destroy_node()
        executor.shutdown()
