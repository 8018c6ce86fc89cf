"""Nodes that spin in a thread: for the arm, and for programs that play the cell's surroundings."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pickcell.core.memory import keep_freed_memory
from pickcell_nodes.description import environment


@contextmanager
def private_node(name: str) -> Iterator[Node]:
    """A spinning node in a new namespace and a random domain, which this process's children inherit.

    So it cannot command a real arm, nor hear another run on the same computer.
    """
    os.environ |= environment() | {"ROS_DOMAIN_ID": str(1 + secrets.randbelow(100))}
    with node_in(f"/cell_{secrets.token_hex(4)}", name) as node:
        yield node


@contextmanager
def node_in(namespace: str, name: str) -> Iterator[Node]:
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
    executor, done = SingleThreadedExecutor(context=node.context), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(timeout_sec=0.1)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        node.destroy_node()
