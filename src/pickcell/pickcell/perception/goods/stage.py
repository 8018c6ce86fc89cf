"""The stage `classify`."""

from statistics import mode

import cv2
import numpy as np

from pickcell.config.enrolled import Size
from pickcell.core.goods import Goods
from pickcell.core.inspection import Inspection
from pickcell.perception.detection.views import OutlinedView, View, outlined
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.worker import Site


class Classify:
    def __init__(self, site: Site) -> None:
        self._classifier = Classifier(site.sorting)
        if site.preload:
            self._classifier.preload()
        self.hashes = {"classifier": self._classifier.digest}

    def __call__(self, views: list[View], earlier: Inspection) -> Goods:
        shown = sorted(outlined(views), key=_area_px, reverse=True)
        detected = mode(view.detections[0].label if view.detections else "item" for view in shown)
        size = Size.of(earlier.measurement) if earlier.measurement else None
        return self._classifier([view.close_up() for view in shown], size, detected)


def _area_px(view: OutlinedView) -> float:
    return cv2.contourArea(view.maps.outline.astype(np.float32))
