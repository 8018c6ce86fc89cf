"""Names the kind of goods in one or several photos of an item."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.config.enrolled import goods_of, products_in
from pickcell.core.arrays import Array, Image
from pickcell.core.goods import UNKNOWN
from pickcell.perception.goods.enrolled import looks_of
from pickcell.perception.goods.likeness import templates
from pickcell.perception.model import SHIPPED, Model

MIN_SCORE = 0.6
_CLEAR_SCORE = 0.9
"""From this score for the expected goods, the first photo is enough."""
_BLANK_STD_LEVELS = 2
_BLANK_CHECK_STEP_PX = 4
_CENTRE_CROP_DIVISOR = 8
"""The centre crop leaves out an eighth of the photo at each side."""
_MIN_SIMILARITY = 0.33
"""At this similarity, an item is as likely to be an enrolled product as not."""
_SIMILARITY_SCALE = 0.04
"""Of the logistic curve that turns a similarity into a score."""


class _Output(NamedTuple):
    probabilities: Array
    embedding: Array


class Classifier:
    def __init__(self, enrolled: Path | None = None, path: Path = SHIPPED / "classifier.onnx") -> None:
        self._model = Model(path)
        products = products_in(enrolled) if enrolled else []
        self._enrolled = [goods_of(product) for product in products]
        self.digest = self._model.digest
        if products:
            embeddings = [looks_of(product, self.look, self._model.digest) for product in products]
            self._templates = templates(embeddings, path.with_name("usual_looks.npz"))
            names = [name for product in products for name in _photo_names(product)]
            self.digest = hashlib.sha256(repr((self.digest, names)).encode()).hexdigest()[:16]

    def look(self, photo: Image) -> Array:
        """The photo's embedding."""
        return self._run(photo).embedding

    def __call__(self, photos: list[Image], expected: str | None = None) -> tuple[str, float]:
        """The goods, or `unknown` when unsure, and the score of the likeliest known class.

        If the first photo clearly shows the `expected` goods and none are enrolled, the others are not needed.
        """
        if all(map(_is_blank, photos)):
            return UNKNOWN, 0
        first = self._run(photos[0])
        if expected and expected in self._model.labels and not self._enrolled:
            score = float(first.probabilities[self._model.labels.index(expected)])
            if score >= _CLEAR_SCORE:
                return expected, score
        outputs = [first, *map(self._run, photos[1:])]
        if self._enrolled and (match := self._match_enrolled(outputs)):
            return match
        if len(photos) == 1:
            # A lone photo gets a second opinion from its middle.
            outputs.append(self._run(_centre_crop(photos[0])))
        return self._best_class(outputs)

    def _match_enrolled(self, outputs: list[_Output]) -> tuple[str, float] | None:
        embedding = np.mean([output.embedding for output in outputs], axis=0)
        similarities = self._templates @ embedding
        best = similarities.argmax()
        if similarities[best] >= _MIN_SIMILARITY:
            score = 1 / (1 + np.exp((_MIN_SIMILARITY - similarities[best]) / _SIMILARITY_SCALE))
            return self._enrolled[best], float(score)
        return None

    def _best_class(self, outputs: list[_Output]) -> tuple[str, float]:
        probabilities = np.array([output.probabilities for output in outputs])
        # The geometric mean, so that a view of a blank side does not outvote a clear one.
        joint = np.exp(np.log(probabilities + 1e-6).mean(axis=0))
        scores = dict(zip(self._model.labels, (joint / joint.sum()).tolist(), strict=True))
        known = [label for label in scores if label != UNKNOWN]
        best = max(known, key=lambda label: scores[label])
        goods = best if scores[best] >= MIN_SCORE else UNKNOWN
        return goods, scores[best]

    def _run(self, photo: Image) -> _Output:
        size = (self._model.side, self._model.side)
        resized = cv2.resize(np.ascontiguousarray(photo), size, interpolation=cv2.INTER_AREA)
        return _Output(*self._model.run(resized))


def _photo_names(product: Path) -> list[str]:
    """As `GOODS/PRODUCT/PHOTO`."""
    enrolled = product.parent.parent
    return [str(photo.relative_to(enrolled)) for photo in sorted(product.glob("[!.]*"))]


def _is_blank(photo: Image) -> bool:
    sample = photo[::_BLANK_CHECK_STEP_PX, ::_BLANK_CHECK_STEP_PX]
    return bool(sample.std(axis=(0, 1)).max() < _BLANK_STD_LEVELS)


def _centre_crop(photo: Image) -> Image:
    height, width = photo.shape[:2]
    top = height // _CENTRE_CROP_DIVISOR
    left = width // _CENTRE_CROP_DIVISOR
    return photo[top : height - top, left : width - left]
