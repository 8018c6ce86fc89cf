"""Random changes to training photos. Boxes are rows of x0, y0, x1, y1 and the class."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.targets import Target, owners_of_boxes, owners_of_outlines

Size = tuple[int, int]
_MIN_VISIBLE_SHARE = 0.2
"""Of a box's area. A box with no more in the window is dropped."""
_MIN_BOX_SIDE_PX = 3
_CLOSE_UP_MARGINS = (0.15, 0.4)
"""The range of the margin around the items, as shares of their longer side."""
_MAX_CLOSE_UP_SCALE = 2.2
_MAX_CLOSE_UP_SPAN = 0.92
"""Of the window's side."""
_MIN_WARP_SCALE = 0.55
"""A photo that shrinks more is halved first, against aliasing."""
_BLURRED_SHARE = 0.15
_PADDING_COLOUR = (114, 114, 114)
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
    offset = np.full(3, rng.uniform(-20, 25))
    image = cv2.transform(image, np.column_stack([gain * mixing, offset]))
    if rng.random() < _BLURRED_SHARE:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    return image


def reframe(rng: np.random.Generator, photo: Labelled, size: Size, span: float, recipe: Recipe) -> tuple[Image, Target]:
    """A window on the photo, which is scaled to a longer side of about `span`, mirrored, moved, turned and sheared."""
    sides = np.array(photo.image.shape[1::-1])
    max_turn = recipe.rotate_deg if photo.outlines is None else max(recipe.rotate_deg, _OUTLINED_TURN_DEG)
    scale = span / sides.max() * _random_aspect(rng, 0.17)
    turn, shear_x, shear_y = np.radians(rng.uniform(-1, 1, 3) * (max_turn, recipe.shear_deg, recipe.shear_deg))
    mirror = (rng.choice([-1, 1]), 1)
    linear = (
        _rotation(turn)
        @ np.array([[np.cos(shear_x), 0], [np.sin(shear_x), 1]])
        @ np.array([[1, np.sin(shear_y)], [0, np.cos(shear_y)]])
        @ np.diag(scale * mirror)
    )
    corner = (size - scale * sides) * rng.random(2)
    translation = recipe.translate * rng.uniform(-1, 1, 2) * size
    centre = corner + scale * sides / 2 + translation
    return _warp(photo, linear, centre - linear @ sides / 2, size)


def close_up(rng: np.random.Generator, photo: Labelled, side: int) -> tuple[Image, Target]:
    """A window around the photo's items, like that of an inspection's close look."""
    low = photo.boxes[:, :2].min(axis=0)
    high = photo.boxes[:, 2:4].max(axis=0)
    longer_side = (high - low).max()
    window = high - low + 2 * rng.uniform(*_CLOSE_UP_MARGINS) * longer_side
    scale = side / np.sqrt(window.prod()) * rng.uniform(0.8, 1.1)
    scale = min(scale, _MAX_CLOSE_UP_SPAN * side / longer_side, _MAX_CLOSE_UP_SCALE)
    turn = np.radians(rng.uniform(-_OUTLINED_TURN_DEG, _OUTLINED_TURN_DEG))
    aspect = _random_aspect(rng, 0.1)
    mirror = (rng.choice([-1, 1]), 1)
    linear = _rotation(turn) * (scale * aspect * mirror)
    centre = side * rng.uniform(0.45, 0.55, 2)
    return _warp(photo, linear, centre - linear @ (low + high) / 2, (side, side))


def target_corner(rng: np.random.Generator, photo: Labelled, size: Size, side: int) -> tuple[Image, Target]:
    """A tile for boundary synthesis: one target is enlarged to `side` both ways, and one of its corners is kept."""
    boxes = photo.boxes
    sides = boxes[:, 2:4] - boxes[:, :2]
    areas = sides.prod(axis=1)
    chosen = rng.choice(len(boxes), p=areas / areas.sum())
    scale = side / sides[chosen]
    shift = rng.integers(2, size=2) * np.subtract(size, side) - scale * boxes[chosen, :2]
    return _warp(Labelled(photo.image, boxes[[chosen]]), np.diag(scale), shift, size, min_visible=0)


def _rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _random_aspect(rng: np.random.Generator, max_log_stretch: float) -> Array:
    """Scales for x and y that keep the area."""
    return np.exp(rng.uniform(-max_log_stretch, max_log_stretch) * np.array([1, -1]))


def _warp(
    photo: Labelled, linear: Array, shift: Array, size: Size, min_visible: float = _MIN_VISIBLE_SHARE
) -> tuple[Image, Target]:
    """Maps the photo and its labels by `linear @ point + shift` into a window of this size."""
    corners = photo.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    outlines = [points @ linear.T + shift for points in photo.outlines or corners]
    whole = np.reshape([[points.min(axis=0), points.max(axis=0)] for points in outlines], (-1, 4))
    cut = whole.clip(0, (*size, *size))
    sides = cut[:, 2:] - cut[:, :2]
    whole_areas = (whole[:, 2:] - whole[:, :2]).prod(axis=1)
    kept = (sides.min(axis=1) > _MIN_BOX_SIDE_PX) & (sides.prod(axis=1) > min_visible * whole_areas)
    if photo.outlines is None:
        owners = owners_of_boxes(cut[kept], size)
    else:
        owners = owners_of_outlines(outlines, size, photo.hands)

    # Boxes count from a pixel's corner, and OpenCV from its centre.
    matrix = np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
    image = photo.image
    while np.abs(np.linalg.det(matrix[:, :2])) < _MIN_WARP_SCALE**2:
        image = cv2.pyrDown(image)
        matrix = matrix * (2, 2, 1)
    window = cv2.warpAffine(image, matrix, size, borderValue=_PADDING_COLOUR)
    return window, Target(np.column_stack([cut, photo.boxes[:, 4]])[kept], owners)
