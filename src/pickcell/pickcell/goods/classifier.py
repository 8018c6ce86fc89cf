"""Names the kind of goods in one or several photos of an item."""

from pathlib import Path

import cv2
import numpy as np

from pickcell.arrays import Image
from pickcell.model import SHIPPED, Model

UNKNOWN = "unknown"
MIN_SCORE = 0.8


class Classifier:
    def __init__(self, path: Path = SHIPPED / "classifier.onnx") -> None:
        self._model = Model(path)
        self.digest = self._model.digest

    def __call__(self, photos: list[Image]) -> tuple[str, float]:
        """The goods, or `unknown` when unsure, and the score of the likeliest known class."""
        size = (self._model.side, self._model.side)
        chances = [self._model.run(cv2.resize(photo, size, interpolation=cv2.INTER_AREA))[0] for photo in photos]
        # The geometric mean, so that a view of a blank side does not outvote a clear one.
        joint = np.exp(np.log(np.add(chances, 1e-6)).mean(axis=0))
        scores = dict(zip(self._model.labels, (joint / joint.sum()).tolist(), strict=True))
        best = max((label for label in scores if label != UNKNOWN), key=scores.__getitem__)
        return best if scores[best] >= MIN_SCORE else UNKNOWN, scores[best]
