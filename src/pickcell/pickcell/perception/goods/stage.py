"""The stage `classify`."""

from pickcell.core.goods import Goods
from pickcell.core.inspection import Inspection
from pickcell.perception.detection.views import View, outlined
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.worker import Site


class Classify:
    def __init__(self, site: Site) -> None:
        self._classifier = Classifier(site.sorting.enrolled)
        self.hashes = {"classifier": self._classifier.digest}

    def __call__(self, views: list[View], _: Inspection) -> Goods:
        shown = outlined(views)
        carton = all(view.detections and view.detections[0].label == "carton" for view in shown)
        name, score = self._classifier([view.close_up() for view in shown], expected="carton" if carton else None)
        return Goods(name, score)
