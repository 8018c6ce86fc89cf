"""The services of the type `std_srvs/Trigger`, and calling any service from another thread."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.client import Client
from rclpy.node import Node
from std_srvs.srv import Trigger


def serve(node: Node, name: str, command: Callable[[], str | None]) -> None:
    """The command returns why it is refused."""

    def on_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.message = command() or ""
        response.success = not response.message
        return response

    node.create_service(Trigger, name, on_request)


def result_of(future: Any, timeout_s: float) -> Any:
    """Waits while another thread spins the node. None if the result does not come in time."""
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    if not future.done():
        done.wait(timeout_s)
    return future.result() if future.done() else None


def call(client: Client, request: Any, timeout_s: float) -> Any:
    """The response, or None if none comes in time."""
    future = client.call_async(request)
    response = result_of(future, timeout_s)
    if response is None:
        client.remove_pending_request(future)
    return response
