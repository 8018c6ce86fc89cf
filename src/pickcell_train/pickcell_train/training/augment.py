"""Random changes to training photos. Boxes are rows of x0, y0, x1, y1 and the class."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.targets import Target, owners_of_boxes, owners_of_outlines

Size = tuple[int, int]
_LEAST_VISIBLE = 0.2
_CLOSE_UP_CONTEXT, _MOST_ENLARGED = (0.15, 0.4), 2.2
_OUTLINED_TURN_DEG = 12
"""A photo with outlines may be turned further than the recipe says, since its boxes stay tight."""


@dataclass(frozen=True)
class Labelled:
    image: Image
    boxes: Array
    outlines: list[Array] | None = None
    """One for each box in pixels, or None if the photo has only boxes."""
    hands: tuple[int, ...] = ()
    """The rows that are hands."""


def recolour(rng: np.random.Generator, image: Image) -> Image:
    """Another exposure, white balance, saturation and focus."""
    saturation = rng.uniform(0.55, 1.35)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    gain = rng.uniform(0.6, 1.5) * rng.uniform(0.92, 1.08, (3, 1))
    image = cv2.transform(image, np.column_stack([gain * mixing, np.full(3, rng.uniform(-20, 25))]))
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1)) if rng.random() < 0.15 else image


def reframe(rng: np.random.Generator, photo: Labelled, size: Size, span: float, recipe: Recipe) -> tuple[Image, Target]:
    """A window on the photo, which is scaled to a longer side of about `span`, mirrored, moved, turned and sheared."""
    sides = np.array(photo.image.shape[1::-1])
    most_turn = recipe.rotate_deg if photo.outlines is None else max(recipe.rotate_deg, _OUTLINED_TURN_DEG)
    scale = span / sides.max() * np.exp(rng.uniform(-0.17, 0.17) * np.array([1, -1]))
    turn, shear_x, shear_y = np.radians(rng.uniform(-1, 1, 3) * (most_turn, recipe.shear_deg, recipe.shear_deg))
    linear = (
        np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        @ np.array([[np.cos(shear_x), 0], [np.sin(shear_x), 1]])
        @ np.array([[1, np.sin(shear_y)], [0, np.cos(shear_y)]])
        @ np.diag(scale * (rng.choice([-1, 1]), 1))
    )
    centre = (
        (size - scale * sides) * rng.random(2) + scale * sides / 2 + recipe.translate * rng.uniform(-1, 1, 2) * size
    )
    return _warp(photo, linear, centre - linear @ sides / 2, size)


def close_up(rng: np.random.Generator, photo: Labelled, side: int) -> tuple[Image, Target]:
    """A window around the photo's items, like that of an inspection's close look."""
    low, high = photo.boxes[:, :2].min(axis=0), photo.boxes[:, 2:4].max(axis=0)
    window = high - low + 2 * rng.uniform(*_CLOSE_UP_CONTEXT) * (high - low).max()
    scale = min(side / np.sqrt(window.prod()) * rng.uniform(0.8, 1.1), 0.92 * side / (high - low).max(), _MOST_ENLARGED)
    turn = np.radians(rng.uniform(-_OUTLINED_TURN_DEG, _OUTLINED_TURN_DEG))
    stretch = scale * np.exp(rng.uniform(-0.1, 0.1) * np.array([1, -1])) * (rng.choice([-1, 1]), 1)
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * stretch
    return _warp(photo, linear, side * rng.uniform(0.45, 0.55, 2) - linear @ (low + high) / 2, (side, side))


def target_corner(rng: np.random.Generator, photo: Labelled, size: Size, side: int) -> tuple[Image, Target]:
    """A tile for boundary synthesis: one target is enlarged to `side` both ways, and one of its corners is kept."""
    boxes = photo.boxes
    sides = boxes[:, 2:4] - boxes[:, :2]
    chosen = rng.choice(len(boxes), p=sides.prod(axis=1) / sides.prod(axis=1).sum())
    scale = side / sides[chosen]
    shift = rng.integers(2, size=2) * np.subtract(size, side) - scale * boxes[chosen, :2]
    return _warp(Labelled(photo.image, boxes[[chosen]]), np.diag(scale), shift, size, least_visible=0)


def _warp(
    photo: Labelled, linear: Array, shift: Array, size: Size, least_visible: float = _LEAST_VISIBLE
) -> tuple[Image, Target]:
    corners = photo.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    outlines = [points @ linear.T + shift for points in photo.outlines or corners]
    whole = np.reshape([[points.min(axis=0), points.max(axis=0)] for points in outlines], (-1, 4))
    cut = whole.clip(0, size * 2)
    sides = cut[:, 2:] - cut[:, :2]
    kept = (sides.min(axis=1) > 3) & (sides.prod(axis=1) > least_visible * (whole[:, 2:] - whole[:, :2]).prod(axis=1))
    if photo.outlines is None:
        owners = owners_of_boxes(cut[kept], size)
    else:
        owners = owners_of_outlines(outlines, size, photo.hands)

    # Boxes count from a pixel's corner, and OpenCV from its centre.
    image, matrix = photo.image, np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
    while np.abs(np.linalg.det(matrix[:, :2])) < 0.55**2:
        image, matrix = cv2.pyrDown(image), matrix * (2, 2, 1)
    window = cv2.warpAffine(image, matrix, size, borderValue=(114, 114, 114))
    return window, Target(np.column_stack([cut, photo.boxes[:, 4]])[kept], owners)
