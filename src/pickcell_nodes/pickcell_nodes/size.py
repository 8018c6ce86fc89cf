"""Measures the item."""

from contextlib import ExitStack

from rclpy.node import Node

from pickcell.config.rig_file import load_rig
from pickcell.perception.sizing.measure import Gauge
from pickcell_nodes import topics
from pickcell_nodes.convert import size_message, views_of
from pickcell_nodes.runner import answer_each, path_parameter, run_node


def set_up(node: Node, _: ExitStack) -> None:
    measure = Gauge(load_rig(path_parameter(node, "rig")))
    answer_each(node, topics.ITEM_VIEWS, topics.SIZE, lambda views: size_message(measure(views_of(views))))


def main() -> None:
    run_node("size", set_up)
