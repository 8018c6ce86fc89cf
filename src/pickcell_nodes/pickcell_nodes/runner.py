"""What the nodes have in common: starting, parameters, and answering each capture once."""

import fcntl
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pickcell.config.cell import Cell, load_cell
from pickcell.config.devices import Cameras
from pickcell.core.codes import Reason
from pickcell.core.errors import ConfigError, RefusalError, StorageError
from pickcell_nodes import convert
from pickcell_nodes.description import BAD_CONFIGURATION
from pickcell_nodes.readiness import announce
from pickcell_nodes.topics import Topic

_JUST_MADE_S = 2


def run_node(name: str, set_up: Callable[[Node, ExitStack], object]) -> None:
    """Spins until SIGINT or SIGTERM. What `set_up` leaves on the stack ends first, and can still publish."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    _free_shared_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name)
    try:
        with ExitStack() as stack:
            set_up(node, stack)
            announce(node, name)
            executor = rclpy.get_global_executor()
            executor.add_node(node)
            while not signals:
                executor.spin_once(timeout_sec=0.2)
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(1 if isinstance(error, StorageError) else BAD_CONFIGURATION)
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _free_shared_memory() -> None:
    """Fast DDS leaves 100 MB behind for each process that is killed. A living one keeps its segment's lock."""
    for lock in Path("/dev/shm").glob("fastrtps_" + 16 * "[0-9a-f]" + "_el"):
        with suppress(OSError), lock.open() as file:
            if time.time() - lock.stat().st_mtime > _JUST_MADE_S:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
                lock.unlink()


def cell_parameter(node: Node, *, with_master: bool = False) -> Cell:
    """A simulated cell drives no real arm and tells no warehouse system, whatever its file says."""
    cell = load_cell(path_parameter(node, "cell"), with_master=with_master)
    if node.declare_parameter("hardware", "real").value == "sim":
        return replace(cell, ur=None, handoff=None, cameras=Cameras())
    return cell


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
            refusal = error.detached()
        except Exception as error:  # Even a bug must not cost a capture its answer.
            node.get_logger().error(traceback.format_exc())
            refusal = RefusalError(Reason.STAGE_FAILED, f"the {node.get_name()} node failed: {error!r}")
        elapsed = time.perf_counter() - started
        own_status = result.answer.status
        result.answer = convert.answer(message.answer.capture_id, message.answer.stamp, refusal, elapsed)
        result.answer.status = own_status or result.answer.status
        result.answer.hashes = [*message.answer.hashes, *map("=".join, hashes.items())]
        publisher.publish(result)

    return on_message
