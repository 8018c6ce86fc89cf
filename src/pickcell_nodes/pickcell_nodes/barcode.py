"""Reads the item's barcodes."""

from rclpy.node import Node

from pickcell.barcodes.views import read_views
from pickcell.rig.files import load_rig
from pickcell_nodes import topics
from pickcell_nodes.convert import barcodes_message, views_of
from pickcell_nodes.runner import answer_each, path_parameter, run_node


def set_up(node: Node) -> None:
    rig = load_rig(path_parameter(node, "rig"))
    answer_each(
        node, topics.ITEM_VIEWS, topics.BARCODES, lambda views: barcodes_message(read_views(rig, views_of(views)))
    )


def main() -> None:
    run_node("barcode", set_up)
