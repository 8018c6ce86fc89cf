"""Runs the four perception stages one after another, as the nodes do in separate processes."""

import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pickcell.config.rig import Rig
from pickcell.config.sorting import Sorting
from pickcell.core.arrays import Image
from pickcell.core.errors import BadInputError, RefusalError
from pickcell.core.goods import Goods
from pickcell.core.record import Inspection, Json
from pickcell.perception.barcodes.reader import BarcodeReader
from pickcell.perception.barcodes.views import read_views
from pickcell.perception.capture_files import find_captures, read_capture
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.views import View, outlined
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.sizing.measure import Gauge

_Result = TypeVar("_Result")
Draw = Callable[[Inspection, Mapping[str, Image], Json], None]


def classify_views(classifier: Classifier, sorting: Sorting, views: list[View]) -> Goods:
    shown = outlined(views)
    carton = all(view.detections and view.detections[0].label == "carton" for view in shown)
    return sorting.goods(*classifier([view.close_up() for view in shown], expected="carton" if carton else None))


class Inspector:
    def __init__(self, rig: Rig, sorting: Sorting | None = None, detector: Detector | None = None) -> None:
        self._rig, self._sorting = rig, sorting or Sorting()
        detector, self._classifier = detector or Detector(), Classifier(self._sorting.enrolled)
        self._find, self._reader = ItemFinder(rig, detector), BarcodeReader(self._sorting.barcodes)
        self._measure = Gauge(rig)
        self.hashes = {
            "rig": rig.digest,
            "detector": detector.digest,
            "classifier": self._classifier.digest,
            "barcode": self._reader.digest,
        }

    def __call__(self, name: str, images: Mapping[str, Image]) -> Inspection:
        """`images` holds a frame from each of the rig's cameras."""
        inspection = Inspection(name, hashes=self.hashes)

        def run(stage: str, work: Callable[[], _Result]) -> _Result | None:
            started = time.perf_counter()
            try:
                return work()
            except RefusalError as refusal:
                inspection.refusal = inspection.refusal or refusal.detached()
                return None
            finally:
                inspection.seconds[stage] = time.perf_counter() - started

        if views := run("detect", lambda: self._find({view: images[view] for view in self._rig.cameras})):
            inspection.outlines = {view.name: view.maps.outline for view in outlined(views)}
            inspection.measurement = run("size", lambda: self._measure(views))
            inspection.barcodes = (
                run("barcode", lambda: read_views(self._reader, self._rig, views, inspection.measurement)) or []
            )
            inspection.goods = run("classify", lambda: classify_views(self._classifier, self._sorting, views))
        inspection.settle(self._sorting)
        inspection.seconds["total"] = sum(inspection.seconds.values())
        return inspection


def inspect_folder(
    folder: Path, rig: Rig, sorting: Sorting, detector: Detector, draw: Draw | None = None
) -> Iterator[Json]:
    """The record of each capture. `draw` is given each one whose photos could be read."""
    inspector = Inspector(rig, sorting, detector)
    for name, files in find_captures(folder, rig.cameras).items():
        try:
            images = read_capture(rig, files)
        except BadInputError as error:
            refused = Inspection(name, refusal=error.detached(), seconds={"total": 0}, hashes=inspector.hashes)
            yield refused.record(sorting.billing)
            continue
        inspection = inspector(name, images)
        record = inspection.record(sorting.billing)
        if draw:
            draw(inspection, images, record)
        yield record
