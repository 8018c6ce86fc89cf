"""The detections and the measured box as `vision_msgs`, for other tools. Without that package there are none."""

import math
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

from pickcell.core.camera_names import topic_name
from pickcell_msgs.msg import Size, View, Views
from pickcell_nodes import convert
from pickcell_nodes.topics import Topic, optical_frame

if INSTALLED := bool(find_spec("vision_msgs")):
    from vision_msgs.msg import Detection2D, Detection2DArray, Detection3D, Detection3DArray, ObjectHypothesisWithPose


def detections_publisher(node: Node, cameras: Iterable[str]) -> Callable[[Views], None] | None:
    """For each capture, one message a camera. It is empty if detect has found no single item."""
    if not INSTALLED:
        return None
    topics = {camera: Topic(f"cameras/{topic_name(camera)}/detections", Detection2DArray) for camera in cameras}
    publishers = {camera: topic.publisher(node) for camera, topic in topics.items()}

    def publish(views: Views) -> None:
        seen = {view.name: view for view in views.views}
        for camera, publisher in publishers.items():
            array = Detection2DArray()
            array.header.stamp = views.answer.stamp
            array.header.frame_id = optical_frame(camera)
            if camera in seen:
                array.detections = _detections(seen[camera], views.answer.capture_id)
            publisher.publish(array)

    return publish


def box_publisher(node: Node) -> Callable[[Size], None] | None:
    """For each item that has a size."""
    if not INSTALLED:
        return None
    publisher = Topic("detections_3d", Detection3DArray).publisher(node)

    def publish(size: Size) -> None:
        if convert.refusal_of(size.answer):
            return
        detection = Detection3D(header=size.header, id=size.answer.capture_id)
        detection.bbox.size = size.size
        centre = detection.bbox.center
        centre.position.x = size.x
        centre.position.y = size.y
        centre.position.z = size.size.z / 2
        centre.orientation.z = math.sin(size.yaw / 2)
        centre.orientation.w = math.cos(size.yaw / 2)
        publisher.publish(Detection3DArray(header=size.header, detections=[detection]))

    return publish


def _detections(view: View, capture_id: str) -> list[Any]:
    detections = []
    for found in view.detections:
        x0, y0, x1, y1 = found.box.tolist()
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id = found.label
        result.hypothesis.score = found.score
        detection = Detection2D(header=view.header, results=[result], id=capture_id)
        detection.bbox.center.position.x = (x0 + x1) / 2
        detection.bbox.center.position.y = (y0 + y1) / 2
        detection.bbox.size_x = x1 - x0
        detection.bbox.size_y = y1 - y0
        detections.append(detection)
    return detections
