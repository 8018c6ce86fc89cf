"""What the nodes have in common: starting, parameters, and answering each capture once."""

import signal
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pickcell.errors import ConfigError, RefusalError, Status
from pickcell_nodes import convert
from pickcell_nodes.readiness import announce
from pickcell_nodes.topics import Topic

Step = Callable[[], object]


def run_node(name: str, set_up: Callable[[Node], Step | None]) -> None:
    """Spins until SIGINT or SIGTERM. `set_up` may return a last step, which can still publish."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name)
    try:
        last_step = set_up(node)
        announce(node, name)
        executor = rclpy.get_global_executor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(timeout_sec=0.2)
        if last_step:
            last_step()
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        node.destroy_node()
        rclpy.shutdown()


def path_parameter(node: Node, name: str) -> Path:
    if not (value := node.declare_parameter(name, "").value):
        raise ConfigError(f"the {node.get_name()} node needs the parameter '{name}', a path")
    return Path(value)


def answer_each(node: Node, source: Topic, target: Topic, work: Callable[[Any], Any], **hashes: str) -> None:
    """Publishes one message on `target` for each on `source`: the result of `work`, or why there is none."""
    source.subscribe(node, answering(node, target, work, **hashes))


def answering(node: Node, target: Topic, work: Callable[[Any], Any], **hashes: str) -> Callable[[Any], None]:
    publisher = target.publisher(node)

    def on_message(message: Any) -> None:
        started, result, refusal = time.perf_counter(), target.type(), convert.refusal_of(message.answer)
        try:
            if not refusal:
                result = work(message)
        except RefusalError as error:
            refusal = error
        except Exception as error:  # Even a bug must not cost a capture its answer.
            node.get_logger().error(traceback.format_exc())
            refusal = RefusalError(Status.UNRELIABLE, f"the {node.get_name()} node failed: {error!r}")
        elapsed = time.perf_counter() - started
        own_status = result.answer.status
        result.answer = convert.answer(message.answer.capture_id, message.answer.stamp, refusal, elapsed)
        result.answer.status = own_status or result.answer.status
        result.answer.hashes = [*message.answer.hashes, *map("=".join, hashes.items())]
        publisher.publish(result)

    return on_message
