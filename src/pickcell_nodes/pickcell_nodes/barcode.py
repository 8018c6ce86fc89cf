"""Reads the item's barcodes, on the faces of the measured box."""

import time
from contextlib import ExitStack

from rclpy.node import Node

from pickcell.config.rig_file import load_rig
from pickcell.perception.barcodes.reader import BarcodeReader
from pickcell.perception.barcodes.views import read_views
from pickcell_msgs.msg import Barcodes, Size, Views
from pickcell_nodes import convert, topics
from pickcell_nodes.runner import answering, cell_parameter, path_parameter, run_node

_REMEMBERED_SIZES = 50


class Reading:
    """Holds each capture's views until its size comes. If that takes too long, they are read as they are."""

    def __init__(self, node: Node, _: ExitStack) -> None:
        cell, self._rig = cell_parameter(node), load_rig(path_parameter(node, "rig"))
        self._reader, self._patience_s = BarcodeReader(cell.sorting.barcodes), cell.timeouts.answers_s / 2
        self._waiting: list[tuple[float, Views]] = []
        self._sizes: dict[str, Size] = {}
        self._answer = answering(node, topics.BARCODES, self._read, barcode=self._reader.digest)
        topics.ITEM_VIEWS.subscribe(node, self._on_views)
        topics.SIZE.subscribe(node, self._on_size)
        node.create_timer(0.2, self._advance)

    def _on_views(self, views: Views) -> None:
        self._waiting.append((time.monotonic() + self._patience_s, views))
        self._advance()

    def _on_size(self, size: Size) -> None:
        self._sizes = dict([*self._sizes.items(), (size.answer.capture_id, size)][-_REMEMBERED_SIZES:])
        self._advance()

    def _advance(self) -> None:
        waiting, self._waiting = self._waiting, []
        for due, views in waiting:
            if views.answer.capture_id in self._sizes or time.monotonic() > due:
                self._answer(views)
            else:
                self._waiting.append((due, views))

    def _read(self, views: Views) -> Barcodes:
        size = self._sizes.get(views.answer.capture_id)
        measurement = convert.measurement_of(size) if size and not convert.refusal_of(size.answer) else None
        return convert.barcodes_message(read_views(self._reader, self._rig, convert.views_of(views), measurement))


def main() -> None:
    run_node("barcode", Reading)
