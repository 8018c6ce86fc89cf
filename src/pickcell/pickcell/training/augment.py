"""Random changes to training photos."""

import cv2
import numpy as np

from pickcell.arrays import Array, Image


def recolour(rng: np.random.Generator, image: Image) -> Image:
    """Another exposure, white balance, saturation and focus."""
    saturation = rng.uniform(0.55, 1.35)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    gain = rng.uniform(0.6, 1.3) * rng.uniform(0.92, 1.08, (3, 1))
    image = cv2.transform(image, np.column_stack([gain * mixing, np.full(3, rng.uniform(-20, 25))]))
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1)) if rng.random() < 0.15 else image


def reframe(
    rng: np.random.Generator, image: Image, boxes: Array, size: tuple[int, int], span: float
) -> tuple[Image, Array]:
    """A random window of `size` on the photo, whose longer side becomes about `span` pixels.

    `boxes` are `Labelled.boxes`. They come back in pixels, without those that the window mostly cuts off.
    """
    stretch = np.exp(rng.uniform(-0.17, 0.17) * np.array([1, -1]))
    scaled = np.round(np.array(image.shape[1::-1]) / max(image.shape) * span * stretch).astype(int)
    if scaled[0] < 0.55 * image.shape[1]:
        image = cv2.pyrDown(image)
    image = cv2.resize(image, scaled.tolist())
    corners = boxes[:, :4] * np.tile(scaled, 2)
    if rng.random() < 0.5:
        image, corners = cv2.flip(image, 1), corners[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [scaled[0], 0] * 2
    shift = np.round((size - scaled) * rng.random(2) + rng.uniform(-0.06, 0.06, 2) * size)
    window = cv2.warpAffine(image, np.column_stack([np.eye(2), shift]), size, borderValue=(114, 114, 114))
    corners += np.tile(shift, 2)
    cut = corners.clip(0, size * 2)
    sides = cut[:, 2:] - cut[:, :2]
    kept = (sides.min(1) > 3) & (sides.prod(1) > 0.2 * (corners[:, 2:] - corners[:, :2]).prod(1))
    return window, np.column_stack([cut, boxes[:, 4]])[kept]
