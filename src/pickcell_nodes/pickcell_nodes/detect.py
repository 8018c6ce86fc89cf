"""Runs EODNet on a capture, and passes on only the crops of what stands on the table."""

from rclpy.node import Node

from pickcell.detection.detector import Detector
from pickcell.detection.views import ItemFinder
from pickcell.picking.cell import load_cell
from pickcell.rig.files import VIEWS, load_rig
from pickcell_msgs.msg import Triplet, Views
from pickcell_nodes import convert, topics
from pickcell_nodes.runner import answer_each, path_parameter, run_node


def set_up(node: Node) -> None:
    detector = Detector(load_cell(path_parameter(node, "cell")).detector)
    rig = load_rig(path_parameter(node, "rig"))
    find = ItemFinder(rig, detector)

    def work(triplet: Triplet) -> Views:
        frames = {view: convert.rgb_pixels(image, view) for view, image in zip(VIEWS, triplet.images, strict=True)}
        return convert.views_message(find(frames))

    answer_each(node, topics.TRIPLET, topics.ITEM_VIEWS, work, rig=rig.digest, detector=detector.digest)


def main() -> None:
    run_node("detect", set_up)
