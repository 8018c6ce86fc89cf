"""Draws augmented training images from labelled photos."""

from collections import Counter, defaultdict

import numpy as np

from pickcell.arrays import Array, Image
from pickcell.datasets.photos import Photo
from pickcell.training.augment import recolour, reframe, target_corner
from pickcell.training.recipe import Recipe
from pickcell.training.scenarios import convert

_FRAMES_AT_FULL_WEIGHT = 12


class Composer:
    """`extra` photos, such as rendered ones, make up a fixed share however many they are."""

    def __init__(self, photos: list[Photo], extra: list[Photo], labels: list[str], recipe: Recipe) -> None:
        self._photos, self._labels, self._recipe = photos + extra, labels, recipe
        chances = np.concatenate([(1 - recipe.extra_share) * _chances(photos), recipe.extra_share * _chances(extra)])
        with_targets = chances * [bool(photo.classes) for photo in self._photos]
        self._any, self._with_targets = chances / chances.sum(), with_targets / with_targets.sum()

    def __call__(self, rng: np.random.Generator) -> tuple[Image, Array]:
        """One photo, a mosaic of four, or the corners of four targets; and its boxes in pixels with their classes."""
        recipe, side, kind = self._recipe, self._recipe.side, rng.random()
        boundary, tiled = kind < recipe.boundary_share, kind < recipe.boundary_share + recipe.mosaic_share
        x, y = rng.integers(side // 3, 2 * side // 3, 2).tolist() if tiled else (side, side)
        canvas, rows = np.empty((side, side, 3), np.uint8), []
        for x0, y0, x1, y1 in [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)][: 4 if tiled else 1]:
            image, boxes = self._draw(rng, self._with_targets if boundary else self._any)
            if boundary:
                tile, boxes = target_corner(rng, image, boxes, (x1 - x0, y1 - y0), side)
            else:
                span = side * np.exp(rng.uniform(-0.7, 0.15) if tiled else rng.uniform(-0.3, 0.5))
                tile, boxes = reframe(rng, image, boxes, (x1 - x0, y1 - y0), span, recipe)
            canvas[y0:y1, x0:x1] = recolour(rng, tile)
            rows.append(boxes + np.array([x0, y0, x0, y0, 0]))
        if rng.random() < recipe.scenario_share:
            canvas = convert(canvas, list(recipe.scenarios.values())[rng.integers(len(recipe.scenarios))])
        return canvas, np.concatenate(rows)

    def _draw(self, rng: np.random.Generator, chances: Array) -> tuple[Image, Array]:
        photo = self._photos[rng.choice(len(chances), p=chances)]
        image, classes = photo.pixels(), [self._labels.index(name) for name in photo.classes]
        return image, np.column_stack([photo.boxes * (image.shape[1::-1] * 2), classes])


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
