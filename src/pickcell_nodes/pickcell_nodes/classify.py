"""Names the item's goods and the tool that takes them."""

from contextlib import ExitStack

from rclpy.node import Node

from pickcell.inspector import classify_views
from pickcell.perception.goods.classifier import Classifier
from pickcell_msgs.msg import Goods, Views
from pickcell_nodes import convert, topics
from pickcell_nodes.runner import answer_each, cell_parameter, run_node


def set_up(node: Node, _: ExitStack) -> None:
    sorting = cell_parameter(node).sorting
    classifier = Classifier(sorting.enrolled)

    def work(views: Views) -> Goods:
        return convert.goods_message(classify_views(classifier, sorting, convert.views_of(views)))

    answer_each(node, topics.ITEM_VIEWS, topics.GOODS, work, classifier=classifier.digest)


def main() -> None:
    run_node("classify", set_up)
