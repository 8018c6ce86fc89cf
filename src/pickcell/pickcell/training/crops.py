"""Cuts the objects of a YOLO data set out into one folder for each class of goods."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image as PilImage
from rich.progress import track

from pickcell.images import read_image
from pickcell.training.yolo import read_yolo

_SMALLEST_PX = 56
_LARGEST_PX = 224


def write_crops(source: Path, out: Path, goods: Mapping[int, str]) -> None:
    """Uses one copy of each photo and its three largest objects. A class that `goods` lacks is `unknown`."""
    photos = {sample.photo: sample for sample in read_yolo(source)}
    for sample in track(list(photos.values()), "Cropping"):
        image = PilImage.fromarray(read_image(sample.path))
        corners = sample.boxes[:, :4] * (image.size * 2)
        sides = corners[:, 2:] - corners[:, :2]
        for index in np.argsort(-sides.prod(1))[:3]:
            if sides[index].min() >= _SMALLEST_PX:
                padded = (corners[index] + 0.08 * np.concatenate([-sides[index], sides[index]])).clip(0, image.size * 2)
                crop = image.crop(tuple(padded))
                crop.thumbnail((_LARGEST_PX, _LARGEST_PX))
                folder = out / goods.get(int(sample.boxes[index, 4]), "unknown")
                folder.mkdir(parents=True, exist_ok=True)
                crop.save(folder / f"{sample.photo}.{index}.jpg", quality=92)
