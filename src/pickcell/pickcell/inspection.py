"""Runs the four perception stages one after another, as the nodes run them side by side."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from pickcell.arrays import Image
from pickcell.barcodes.views import read_views
from pickcell.detection.detector import Detector
from pickcell.detection.views import ItemFinder, View
from pickcell.errors import RefusalError
from pickcell.goods.classifier import Classifier
from pickcell.goods.sorting import Goods, Sorting
from pickcell.records import Inspection
from pickcell.rig.files import VIEWS, Rig
from pickcell.sizing.measure import measure

_Result = TypeVar("_Result")


def classify_views(classifier: Classifier, sorting: Sorting, views: list[View]) -> Goods:
    return sorting.goods(*classifier([view.close_up() for view in views]))


class Inspector:
    def __init__(self, rig: Rig, sorting: Sorting | None = None, detector: Detector | None = None) -> None:
        self._rig, self._sorting = rig, sorting or Sorting()
        self._find, self._classifier = ItemFinder(rig, detector or Detector()), Classifier()

    def __call__(self, name: str, images: Mapping[str, Image]) -> Inspection:
        """`images` holds the top, front and rear frames."""
        inspection = Inspection(name)

        def run(stage: str, work: Callable[[], _Result]) -> _Result | None:
            started = time.perf_counter()
            try:
                return work()
            except RefusalError as refusal:
                inspection.refusal = inspection.refusal or refusal
                return None
            finally:
                inspection.seconds[stage] = time.perf_counter() - started

        if views := run("detect", lambda: self._find({view: images[view] for view in VIEWS})):
            inspection.measurement = run("size", lambda: measure(self._rig, views))
            inspection.barcodes = run("barcode", lambda: read_views(self._rig, views)) or []
            inspection.goods = run("classify", lambda: classify_views(self._classifier, self._sorting, views))
        inspection.seconds["total"] = sum(inspection.seconds.values())
        return inspection
