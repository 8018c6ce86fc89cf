"""Draws augmented training images from labelled photos."""

from collections import Counter, defaultdict

import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.detector import HAND
from pickcell_train.datasets.photos import Photo
from pickcell_train.training.augment import Labelled, Size, close_up, recolour, reframe, target_corner
from pickcell_train.training.disturbances import disturb
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.scenarios import convert
from pickcell_train.training.targets import UNKNOWN, Target

_FRAMES_AT_FULL_WEIGHT = 12
"""The frames of a longer video are each drawn less often."""
_MAX_UNCROWDED_BOXES = 3
_CLOSE_UP_SHARE = 0.6


class Composer:
    """`extra` photos, such as rendered ones, make up a fixed share however many they are."""

    def __init__(self, photos: list[Photo], extra: list[Photo], labels: list[str], recipe: Recipe) -> None:
        self._photos = photos + extra
        self._labels = labels
        self._recipe = recipe
        own_weights = (1 - recipe.extra_share) * _probabilities(photos)
        extra_weights = recipe.extra_share * _probabilities(extra)
        weights = np.concatenate([own_weights, extra_weights])
        with_targets = np.where([bool(photo.classes) for photo in self._photos], weights, 0)
        self._any = weights / weights.sum()
        self._with_targets = with_targets / with_targets.sum()

    def __call__(self, rng: np.random.Generator) -> tuple[Image, Target]:
        """One photo, a mosaic of four, or the corners of four targets."""
        recipe = self._recipe
        side = recipe.side
        kind = rng.random()
        boundary = kind < recipe.boundary_share
        tiled = kind < recipe.boundary_share + recipe.mosaic_share
        if tiled:
            x, y = rng.integers(side // 3, 2 * side // 3, 2).tolist()
            windows = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
        else:
            x = y = side
            windows = [(0, 0, side, side)]

        canvas = np.empty((side, side, 3), np.uint8)
        owners = np.empty((side, side), np.uint8)
        boxes = []
        for x0, y0, x1, y1 in windows:
            tile, target = self._tile(rng, (x1 - x0, y1 - y0), boundary=boundary, tiled=tiled)
            canvas[y0:y1, x0:x1] = recolour(rng, tile)
            owners[y0:y1, x0:x1] = target.owners
            boxes.append(target.boxes + np.array([x0, y0, x0, y0, 0]))
        # Items that meet only across the tiles' borders have no seam.
        owners[y - 1 : y + 1] = UNKNOWN
        owners[:, x - 1 : x + 1] = UNKNOWN

        if rng.random() < recipe.scenario_share:
            scenarios = list(recipe.scenarios.values())
            canvas = convert(canvas, scenarios[rng.integers(len(scenarios))])
        if rng.random() < recipe.disturbed_share:
            canvas = disturb(rng, canvas)
        return canvas, Target(np.concatenate(boxes), owners)

    def _tile(self, rng: np.random.Generator, size: Size, *, boundary: bool, tiled: bool) -> tuple[Image, Target]:
        side = self._recipe.side
        if boundary:
            return target_corner(rng, self._draw(rng, self._with_targets), size, side)
        photo = self._draw(rng, self._any)
        if not tiled and photo.outlines and rng.random() < _CLOSE_UP_SHARE:
            return close_up(rng, photo, side)
        span = side * np.exp(rng.uniform(*_log_spans(photo, tiled=tiled)))
        return reframe(rng, photo, size, span, self._recipe)

    def _draw(self, rng: np.random.Generator, probabilities: Array) -> Labelled:
        photo = self._photos[rng.choice(len(probabilities), p=probabilities)]
        image = photo.pixels()
        classes = [self._labels.index(name) for name in photo.classes]
        boxes = np.column_stack([photo.boxes_in(image), classes])
        if len(photo.outlines) < len(boxes):
            return Labelled(image, boxes)
        outlines = [photo.outlines[row] * image.shape[1::-1] for row in range(len(boxes))]
        hands = tuple(row for row, name in enumerate(photo.classes) if name == HAND)
        return Labelled(image, boxes, outlines, hands)


def _log_spans(photo: Labelled, *, tiled: bool) -> tuple[float, float]:
    """The logarithms of the least and the most that a photo spans of the window. A crowded one is enlarged more."""
    least, most = (-0.9, 0.1) if tiled else (-0.1, 0.45)
    if len(photo.boxes) > _MAX_UNCROWDED_BOXES:
        return least + 0.3, most + 0.3
    return least, most


def _probabilities(photos: list[Photo]) -> Array:
    """Frames of one video count for less than separate photos, and so do rotated copies, whose boxes are loose."""
    copies = defaultdict(list)
    for index, photo in enumerate(photos):
        copies[photo.original].append(index)
    frames = Counter(photos[indices[0]].scene for indices in copies.values())
    areas = np.array([(photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(axis=1).sum() + 1e-6 for photo in photos])
    weights = np.zeros(len(photos))
    for indices in copies.values():
        tightness = (areas[indices].min() / areas[indices]) ** 4
        redundancy = max(1, frames[photos[indices[0]].scene] / _FRAMES_AT_FULL_WEIGHT)
        weights[indices] = tightness / tightness.sum() / redundancy**0.5
    return weights / (weights.sum() or 1)
