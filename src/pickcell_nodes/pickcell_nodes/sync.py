"""Makes a capture of the three frames of one trigger, and gives it its id."""

import time
import uuid
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import Image

from pickcell.picking.cell import load_cell
from pickcell.rig.files import VIEWS
from pickcell.rig.triplets import Grouper
from pickcell_msgs.msg import Triplet
from pickcell_nodes import convert, topics
from pickcell_nodes.runner import path_parameter, run_node


def set_up(node: Node) -> None:
    grouper: Grouper[Image] = Grouper(load_cell(path_parameter(node, "cell")).timeouts.frames_s)
    captures, triplets = topics.CAPTURE.publisher(node), topics.TRIPLET.publisher(node)

    def publish_finished() -> None:
        for group in grouper.close(now := time.monotonic()):
            refusal = group.refusal
            answer = convert.answer(str(uuid.uuid4()), convert.stamp(group.stamp_ns), refusal, now - group.opened)
            captures.publish(answer)
            triplets.publish(Triplet(answer=answer, images=[] if refusal else [group.frames[view] for view in VIEWS]))

    def on_frame(view: str, frame: Image) -> None:
        grouper.add(view, convert.nanoseconds(frame.header.stamp), frame, time.monotonic())
        publish_finished()

    for view, topic in topics.CAMERAS.items():
        topic.subscribe(node, partial(on_frame, view))
    node.create_timer(0.2, publish_finished)


def main() -> None:
    run_node("sync", set_up)
