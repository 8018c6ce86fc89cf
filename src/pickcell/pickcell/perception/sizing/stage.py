"""The stage `size`."""

from pickcell.core.inspection import Inspection
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.views import View
from pickcell.perception.sizing.measure import Gauge
from pickcell.perception.worker import Site


class Measure:
    def __init__(self, site: Site) -> None:
        self._gauge = Gauge(site.rig)
        self.hashes: dict[str, str] = {}

    def __call__(self, views: list[View], _: Inspection) -> Measurement:
        return self._gauge(views)
