"""The large model with a site's classes. It is fetched and loaded only when it is first needed."""

from functools import cached_property
from pathlib import Path

import numpy as np

from pickcell.config.sorting import Sorting
from pickcell.core.arrays import Array, Image
from pickcell.perception.goods.descriptions import Descriptions
from pickcell.perception.goods.siglip.encoders import ImageEncoder, TextEncoder
from pickcell.perception.goods.siglip.files import fetched


class LargeModel:
    def __init__(self, sorting: Sorting | None = None) -> None:
        self._classes = sorting.classes if sorting else {}

    def embed(self, photo: Image) -> Array:
        return self._encoder(photo)

    def chances(self, embeddings: Array) -> dict[str, float]:
        """Of each class, from the embeddings of one item's photos."""
        total = embeddings.sum(axis=0)
        return self.descriptions.chances(total / np.linalg.norm(total))

    @cached_property
    def descriptions(self) -> Descriptions:
        return Descriptions(TextEncoder(fetched()), self._classes)

    @cached_property
    def _encoder(self) -> ImageEncoder:
        return ImageEncoder(fetched())


def fetch_for(sorting: Sorting, models: Path | None = None) -> None:
    """Downloads the model if the sorting needs it, and stores its classes' embeddings, so that a start is quick."""
    if not sorting.parcels_only:
        Descriptions(TextEncoder(fetched(models)), sorting.classes)
