"""Cuts the objects of a labelled data set out into one folder for each class of goods."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image as PilImage

from pickcell.datasets.dataset import open_dataset
from pickcell.progress import progress

_SMALLEST_PX = 56
_LARGEST_PX = 224


def write_crops(source: Path, out: Path, goods: Mapping[str, str]) -> None:
    """Uses one copy of each photo and its three largest objects. A class that `goods` lacks is `unknown`."""
    originals = {photo.original: photo for photo in open_dataset(source).photos}
    for photo in progress(list(originals.values()), "Cropping"):
        image = PilImage.fromarray(photo.pixels())
        corners = photo.boxes * (image.size * 2)
        sides = corners[:, 2:] - corners[:, :2]
        for index in np.argsort(-sides.prod(1))[:3]:
            if sides[index].min() >= _SMALLEST_PX:
                padded = (corners[index] + 0.08 * np.concatenate([-sides[index], sides[index]])).clip(0, image.size * 2)
                crop = image.crop(tuple(padded))
                crop.thumbnail((_LARGEST_PX, _LARGEST_PX))
                folder = out / goods.get(photo.classes[index], "unknown")
                folder.mkdir(parents=True, exist_ok=True)
                crop.save(folder / f"{photo.path.stem}.{index}.jpg", quality=92)
