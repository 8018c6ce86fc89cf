"""Asks the cameras for a frame each: on `cameras/trigger`, and through their drivers' services."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pickcell.config.cameras import CameraSource
from pickcell_nodes import topics

OnRefusal = Callable[[str, str, list[str]], object]
"""Is given the capture's id, the cause, and the cameras that have not fired."""


class Shutter:
    """A service that several cameras name, such as one that pulses their trigger line, is called once."""

    def __init__(self, node: Node, sources: Mapping[str, CameraSource], on_refusal: OnRefusal) -> None:
        self._on_refusal = on_refusal
        self._publisher = topics.CAMERA_TRIGGER.publisher(node)
        self._cameras: dict[str, list[str]] = defaultdict(list)
        for camera, source in sources.items():
            if source.trigger_service:
                self._cameras[node.resolve_service_name(source.trigger_service)].append(camera)
        self._clients = {service: node.create_client(Trigger, service) for service in self._cameras}
        self._calls: dict[str, Any] = {}

    def problem(self, camera: str) -> str | None:
        for service, client in self._clients.items():
            if camera in self._cameras[service] and not client.service_is_ready():
                return f"nothing serves {service}, which triggers the {camera} camera"
        return None

    def fire(self, capture_id: str) -> None:
        self._publisher.publish(String(data=capture_id))
        for service, client in self._clients.items():
            if service in self._calls:
                client.remove_pending_request(self._calls[service])
            self._calls[service] = client.call_async(Trigger.Request())
            self._calls[service].add_done_callback(partial(self._on_response, capture_id, service))

    def _on_response(self, capture_id: str, service: str, call: Any) -> None:
        response = call.result()
        if response and not response.success:
            cause = f"{service} refused to trigger: {response.message or 'it gives no reason'}"
            self._on_refusal(capture_id, cause, self._cameras[service])
