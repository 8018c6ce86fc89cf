"""The stage `detect`."""

from collections.abc import Mapping

from pickcell.core.arrays import Image
from pickcell.core.inspection import Inspection
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.views import View
from pickcell.perception.worker import Site


class Detect:
    def __init__(self, site: Site) -> None:
        detector = Detector(site.detector)
        self._cameras = list(site.rig.cameras)
        self._find = ItemFinder(site.rig, detector)
        self.hashes = {"rig": site.rig.digest, "detector": detector.digest}

    def __call__(self, frames: Mapping[str, Image], _: Inspection) -> list[View]:
        return self._find({camera: frames[camera] for camera in self._cameras})
