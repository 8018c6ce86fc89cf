"""Draws augmented training images from labelled photos."""

from collections import Counter, defaultdict

import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.detector import HAND
from pickcell_train.datasets.photos import Photo
from pickcell_train.training.augment import Labelled, close_up, recolour, reframe, target_corner
from pickcell_train.training.disturbances import disturb
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.scenarios import convert
from pickcell_train.training.targets import UNKNOWN, Target

_FRAMES_AT_FULL_WEIGHT = 12
_CROWD = 3
_CLOSE_UP_SHARE = 0.6


class Composer:
    """`extra` photos, such as rendered ones, make up a fixed share however many they are."""

    def __init__(self, photos: list[Photo], extra: list[Photo], labels: list[str], recipe: Recipe) -> None:
        self._photos, self._labels, self._recipe = photos + extra, labels, recipe
        chances = np.concatenate([(1 - recipe.extra_share) * _chances(photos), recipe.extra_share * _chances(extra)])
        with_targets = chances * [bool(photo.classes) for photo in self._photos]
        self._any, self._with_targets = chances / chances.sum(), with_targets / with_targets.sum()

    def __call__(self, rng: np.random.Generator) -> tuple[Image, Target]:
        """One photo, a mosaic of four, or the corners of four targets."""
        recipe, side, kind = self._recipe, self._recipe.side, rng.random()
        boundary, tiled = kind < recipe.boundary_share, kind < recipe.boundary_share + recipe.mosaic_share
        x, y = rng.integers(side // 3, 2 * side // 3, 2).tolist() if tiled else (side, side)
        canvas, owners, rows = np.empty((side, side, 3), np.uint8), np.empty((side, side), np.uint8), []
        for x0, y0, x1, y1 in [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)][: 4 if tiled else 1]:
            photo = self._draw(rng, self._with_targets if boundary else self._any)
            if boundary:
                tile, target = target_corner(rng, photo, (x1 - x0, y1 - y0), side)
            elif not tiled and photo.outlines and rng.random() < _CLOSE_UP_SHARE:
                tile, target = close_up(rng, photo, side)
            else:
                span = side * np.exp(rng.uniform(*_log_spans(photo, tiled=tiled)))
                tile, target = reframe(rng, photo, (x1 - x0, y1 - y0), span, recipe)
            canvas[y0:y1, x0:x1] = recolour(rng, tile)
            owners[y0:y1, x0:x1] = target.owners
            rows.append(target.boxes + np.array([x0, y0, x0, y0, 0]))
        # Items that meet only across the tiles' borders have no seam.
        owners[y - 1 : y + 1] = owners[:, x - 1 : x + 1] = UNKNOWN
        if rng.random() < recipe.scenario_share:
            canvas = convert(canvas, list(recipe.scenarios.values())[rng.integers(len(recipe.scenarios))])
        if rng.random() < recipe.disturbed_share:
            canvas = disturb(rng, canvas)
        return canvas, Target(np.concatenate(rows), owners)

    def _draw(self, rng: np.random.Generator, chances: Array) -> Labelled:
        photo = self._photos[rng.choice(len(chances), p=chances)]
        image, classes = photo.pixels(), [self._labels.index(name) for name in photo.classes]
        size = image.shape[1::-1]
        boxes = np.column_stack([photo.boxes * (size * 2), classes])
        if len(photo.outlines) < len(boxes):
            return Labelled(image, boxes)
        hands = tuple(row for row, name in enumerate(photo.classes) if name == HAND)
        return Labelled(image, boxes, [photo.outlines[row] * size for row in range(len(boxes))], hands)


def _log_spans(photo: Labelled, *, tiled: bool) -> tuple[float, float]:
    """The least and the most that a photo spans of the window. A crowded one is enlarged more."""
    least, most = (-0.9, 0.1) if tiled else (-0.1, 0.45)
    return (least + 0.3, most + 0.3) if len(photo.boxes) > _CROWD else (least, most)


def _chances(photos: list[Photo]) -> Array:
    """Frames of one video count for less than separate photos, and so do rotated copies, whose boxes are loose."""
    copies = defaultdict(list)
    for index, photo in enumerate(photos):
        copies[photo.original].append(index)
    frames = Counter(photos[indices[0]].scene for indices in copies.values())
    areas = np.array([(photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(axis=1).sum() + 1e-6 for photo in photos])
    chances = np.zeros(len(photos))
    for indices in copies.values():
        tightness = (areas[indices].min() / areas[indices]) ** 4
        crowding = max(1, frames[photos[indices[0]].scene] / _FRAMES_AT_FULL_WEIGHT)
        chances[indices] = tightness / tightness.sum() / crowding**0.5
    return chances / (chances.sum() or 1)
