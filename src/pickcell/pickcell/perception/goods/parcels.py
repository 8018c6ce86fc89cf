"""The small network, which tells cartons, polybags and envelopes from each other and from all other items."""

import cv2
import numpy as np

from pickcell.core.arrays import Image
from pickcell.core.goods import PARCELS
from pickcell.perception.model import SHIPPED, Model


class ParcelNetwork:
    def __init__(self) -> None:
        self._model = Model(SHIPPED / "classifier.onnx")
        self.digest = self._model.digest

    def __call__(self, photo: Image) -> dict[str, float]:
        """The chance of each kind of parcel. What they lack of 1 is the chance of another item."""
        size = (self._model.side, self._model.side)
        square = cv2.resize(np.ascontiguousarray(photo), size, interpolation=cv2.INTER_AREA)
        chances = dict(zip(self._model.labels, self._model.run(square)[0].tolist(), strict=True))
        return {parcel: chances[parcel] for parcel in PARCELS}
