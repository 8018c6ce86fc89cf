"""What a real station does to a picture without moving any outline: sun, shade, dust on the lens and sensor noise."""

import cv2
import numpy as np

from pickcell.core.arrays import Image

_SUN_SHARE = 0.25
_DUST_SHARE = 0.12
_NOISE_SHARE = 0.4


def disturb(rng: np.random.Generator, image: Image) -> Image:
    if rng.random() < _SUN_SHARE:
        image = with_stripe(rng, image)
    if rng.random() < _DUST_SHARE:
        image = with_dust(rng, image)
    if rng.random() < _NOISE_SHARE:
        noise_levels = rng.integers(3, 16)
        noise = rng.integers(0, noise_levels, image.shape, np.uint8)
        image = cv2.addWeighted(image, 1, noise, 1, -int(noise.max()) / 2)
    return image


def with_stripe(rng: np.random.Generator, image: Image) -> Image:
    """A tinted stripe or patch of sun or shade."""
    side = max(image.shape[:2])
    size = side * rng.uniform((0.2, 0.03), (2.5, 0.4))
    centre = rng.random(2) * image.shape[1::-1]
    corners = cv2.boxPoints((centre.tolist(), size.tolist(), rng.uniform(0, 180)))
    cover = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), corners.astype(np.int32), [255], cv2.LINE_AA)
    sun = rng.uniform(1.2, 2)
    shade = rng.uniform(0.45, 0.8)
    brightness = rng.choice([sun, shade])
    gain = brightness * (1 + rng.normal(0, 0.06) * np.array([1, 0, -1]))
    return _blend(image, cv2.transform(image, np.diag(gain)), cover, int(rng.integers(1, 6)))


def with_dust(rng: np.random.Generator, image: Image) -> Image:
    """Soft, dark spots."""
    cover = np.zeros(image.shape[:2], np.uint8)
    side = max(image.shape[:2])
    for _ in range(rng.integers(1, 7)):
        centre = (rng.random(2) * image.shape[1::-1]).astype(int).tolist()
        cv2.circle(cover, centre, round(side * rng.uniform(0.005, 0.035)), [255], cv2.FILLED)
    darkened = cv2.convertScaleAbs(image, alpha=rng.uniform(0.3, 0.8))
    return _blend(image, darkened, cover, int(rng.integers(1, 6)))


def _blend(image: Image, other: Image, cover: Image, softness_px: int) -> Image:
    share = cv2.blur(cover, (2 * softness_px - 1,) * 2) / np.float32(255)
    return cv2.blendLinear(other, image, share, 1 - share)
