"""Names the kind of goods in one or several photos of an item."""

import hashlib
from pathlib import Path

import cv2
import numpy as np

from pickcell.config.enrolled import goods_of, products_in
from pickcell.core.arrays import Array, Image
from pickcell.core.goods import UNKNOWN
from pickcell.perception.goods.enrolled import looks_of
from pickcell.perception.goods.likeness import templates
from pickcell.perception.model import SHIPPED, Model

MIN_SCORE, _CLEAR_SCORE = 0.6, 0.9
_BLANK, _RIM = 2, 8
_ALIKE, _ALIKE_SPREAD = 0.33, 0.04
"""The likeness at which an item is as likely to be an enrolled product as not, and how fast that changes."""


class Classifier:
    def __init__(self, enrolled: Path | None = None, path: Path = SHIPPED / "classifier.onnx") -> None:
        self._model = Model(path)
        products = products_in(enrolled) if enrolled else []
        self._enrolled = [goods_of(one) for one in products]
        self.digest = self._model.digest
        if products:
            looks = [looks_of(one, self.look, self._model.digest) for one in products]
            self._templates = templates(looks, path.with_name("usual_looks.npz"))
            names = [str(photo.relative_to(one.parents[1])) for one in products for photo in sorted(one.glob("[!.]*"))]
            self.digest = hashlib.sha256(repr((self.digest, names)).encode()).hexdigest()[:16]

    def look(self, photo: Image) -> Array:
        return self._run(photo)[1]

    def __call__(self, photos: list[Image], expected: str | None = None) -> tuple[str, float]:
        """The goods, or `unknown` when unsure, and the score of the likeliest known class.

        If the first photo clearly shows the `expected` goods and none are enrolled, the others are not needed.
        """
        if all(photo[::4, ::4].std(axis=(0, 1)).max() < _BLANK for photo in photos):
            return UNKNOWN, 0
        first = self._run(photos[0])
        if expected and expected in self._model.labels and not self._enrolled:
            score = float(first[0][self._model.labels.index(expected)])
            if score >= _CLEAR_SCORE:
                return expected, score
        chances, looks = map(np.array, zip(first, *map(self._run, photos[1:]), strict=True))
        if self._enrolled and (likeness := self._templates @ looks.mean(axis=0)).max() >= _ALIKE:
            return self._enrolled[likeness.argmax()], float(1 / (1 + np.exp((_ALIKE - likeness.max()) / _ALIKE_SPREAD)))
        if len(photos) == 1:
            # A lone photo gets a second opinion from its middle.
            rows, columns = (slice(side // _RIM, side - side // _RIM) for side in photos[0].shape[:2])
            chances = np.vstack([chances, self._run(photos[0][rows, columns])[0]])
        # The geometric mean, so that a view of a blank side does not outvote a clear one.
        joint = np.exp(np.log(chances + 1e-6).mean(axis=0))
        scores = dict(zip(self._model.labels, (joint / joint.sum()).tolist(), strict=True))
        best = max((label for label in scores if label != UNKNOWN), key=scores.__getitem__)
        return best if scores[best] >= MIN_SCORE else UNKNOWN, scores[best]

    def _run(self, photo: Image) -> list[Array]:
        size = (self._model.side, self._model.side)
        return self._model.run(cv2.resize(np.ascontiguousarray(photo), size, interpolation=cv2.INTER_AREA))
