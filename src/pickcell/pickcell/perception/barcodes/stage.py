"""The stage `barcode`. It reads on the faces of the measured box, or without a size in the views as they are."""

from pickcell.core.barcode import Barcode
from pickcell.core.inspection import Inspection
from pickcell.perception.barcodes.reader import BarcodeReader
from pickcell.perception.barcodes.views import read_views
from pickcell.perception.detection.views import View
from pickcell.perception.worker import Site


class ReadBarcodes:
    def __init__(self, site: Site) -> None:
        self._rig = site.rig
        self._reader = BarcodeReader(site.sorting.barcodes)
        self.hashes = {"barcode": self._reader.digest}

    def __call__(self, views: list[View], earlier: Inspection) -> list[Barcode]:
        return read_views(self._reader, self._rig, views, earlier.measurement)
