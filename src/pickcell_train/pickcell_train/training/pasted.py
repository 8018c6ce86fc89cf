"""Makes training photos from real items with outlines: close-ups of them, and cut-outs pasted on other ground."""

from pathlib import Path

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.progress import progress
from pickcell_train.datasets.photos import Photo
from pickcell_train.rendering import materials
from pickcell_train.rendering.materials import Assets, any_colour, as_bytes
from pickcell_train.training.labels import CLASSES, outline_of, write_example
from pickcell_train.training.targets import owners_of_outlines

_SIDE = 320
_LEAST_SIDE_PX = 70
_LEAST_SOLIDITY = 0.88
"""An outline that fills less of its convex hull is probably partly hidden."""


def write_close_ups(out: Path, photos: list[Photo]) -> None:
    """The surroundings of each photo's largest item. The rest of a photo often shows things that have no label."""
    for photo in progress([photo for photo in photos if photo.outlines], "Cropping"):
        image = photo.pixels()
        size = np.array(image.shape[1::-1])
        corners = photo.boxes[np.prod(photo.boxes[:, 2:] - photo.boxes[:, :2], axis=1).argmax()].reshape(2, 2) * size
        margin = 0.4 * np.ptp(corners, axis=0).max()
        if margin < 0.4 * _LEAST_SIDE_PX or len(photo.classes) > 3:
            continue
        low, high = (corners + np.array([[-margin], [margin]])).clip(0, size).astype(int)
        items = [(_label(photo, row), (outline * size - low) / (high - low)) for row, outline in photo.outlines.items()]
        shown = [(label, outline.clip(0, 1)) for label, outline in items]
        write_example(out, f"near_{photo.path.stem}", image[low[1] : high[1], low[0] : high[0]], shown)


def write_pasted(out: Path, photos: list[Photo], assets: Assets, count: int, seed: int) -> None:
    whole = [(photo, row) for photo in photos for row in photo.outlines if _is_whole(photo, row)]
    by_label: dict[str, list[tuple[Photo, int]]] = {}
    for photo, row in whole:
        by_label.setdefault(_label(photo, row), []).append((photo, row))
    for number in progress(range(count), "Pasting"):
        rng = np.random.default_rng([seed, number])
        image, owners, labels = _setting(rng, assets), np.zeros((_SIDE, _SIDE), np.uint8), []
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            labels.append(str(rng.choice(sorted(by_label))))
            photo, row = by_label[labels[-1]][rng.integers(len(by_label[labels[-1]]))]
            image, cover = _paste(rng, image, photo, row)
            owners[cover > 0.5] = len(labels)
        items = [(label, outline_of(owners == index)) for index, label in enumerate(labels, 1)]
        write_example(out, f"pasted{seed}_{number:05d}", image, [(a, b) for a, b in items if b is not None])


def _label(photo: Photo, row: int) -> str:
    return photo.classes[row] if photo.classes[row] in CLASSES else "item"


def _is_whole(photo: Photo, row: int) -> bool:
    outline, box = photo.outlines[row], photo.boxes[row]
    solid = cv2.contourArea(outline) > _LEAST_SOLIDITY * cv2.contourArea(cv2.convexHull(outline))
    return bool(solid and box.min() > 0.01 and box.max() < 0.99 and (box[2:] - box[:2]).min() > 0.14)


def _setting(rng: np.random.Generator, assets: Assets) -> Image:
    """A floor in perspective below a wall, or a part of a photo."""
    if rng.random() < 0.35:
        return assets.crop(rng, _SIDE, _SIDE, (0.15, 0.4))
    floor = materials.ground(rng, assets, any_colour(rng))
    inset = rng.uniform(0, 0.35)
    seen = len(floor) * np.array([[0, 0], [1, 0], [1 - inset, 1], [inset, 1]], np.float32)
    frame = _SIDE * np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    image = cv2.warpPerspective(floor, cv2.getPerspectiveTransform(seen, frame), (_SIDE, _SIDE))
    if (horizon := int(_SIDE * rng.uniform(-0.4, 0.6))) > 0:
        image[:horizon] = assets.crop(rng, _SIDE, _SIDE, (0.2, 0.5))[:horizon]
    return image


def _paste(rng: np.random.Generator, image: Image, photo: Photo, row: int) -> tuple[Image, Array]:
    """The image with the item and its shadow, and how much of each pixel the item covers."""
    source = photo.pixels()
    outline = photo.outlines[row] * source.shape[1::-1]
    scale = _SIDE * np.exp(rng.uniform(-1.9, -0.3)) / np.ptp(outline, axis=0).max()
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    matrix = cv2.getRotationMatrix2D(middle.tolist(), rng.normal(0, 8), scale)
    matrix[:, 2] += _SIDE * rng.uniform(0.3, 0.7, 2) - middle
    item = cv2.warpAffine(cv2.GaussianBlur(source, (0, 0), 0.35 / scale), matrix, (_SIDE, _SIDE))
    mask = owners_of_outlines([cv2.transform(outline[None] - 0.5, matrix)[0] + 0.5], (_SIDE, _SIDE))
    cover = cv2.GaussianBlur(cv2.erode(mask, np.ones((3, 3), np.uint8)).astype(np.float32), (0, 0), 0.6)
    cast = np.array([[1, 0, rng.normal(0, 8)], [0, 1, rng.normal(4, 6)]])
    shadow = cv2.GaussianBlur(cv2.warpAffine(cover, cast, (_SIDE, _SIDE)), (0, 0), rng.uniform(1, 9))
    shaded = image * (1 - rng.uniform(0, 0.6) * shadow[..., None])
    return as_bytes(shaded + cover[..., None] * (item * rng.uniform(0.7, 1.1) - shaded)), cover
