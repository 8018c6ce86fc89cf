"""Takes the exposure out of pictures. In log intensities, a difference is also the same in light and in shade."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image

BLACK_OFFSET_LEVELS = 10
"""Added to an intensity before taking its logarithm or dividing by it, so that black stays finite."""
_STRETCHED_PERCENTILES = (1, 99)
_STRETCHED_LEVELS = (15, 240)
_MIN_STRETCHED_RANGE_LEVELS = 30
"""Stretching a narrower range would only show the noise."""
_SAMPLE_STRIDE = 4


def log_intensity(image: Array) -> Array:
    return np.log(image + np.float32(BLACK_OFFSET_LEVELS))


LOG_BY_LEVEL = log_intensity(np.arange(256, dtype=np.uint8))
"""The log intensity of each byte, for kernels to look up."""


def log_grey(image: Image) -> Array:
    return log_intensity(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def with_full_contrast(image: Image) -> Image:
    """All channels are stretched alike, so that hues stay as they are."""
    darkest, brightest = np.percentile(image[::_SAMPLE_STRIDE, ::_SAMPLE_STRIDE], _STRETCHED_PERCENTILES)
    black, white = _STRETCHED_LEVELS
    gain = (white - black) / max(brightest - darkest, _MIN_STRETCHED_RANGE_LEVELS)
    levels = black + gain * (np.arange(256) - darkest)
    return cv2.LUT(image, levels.round().clip(0, 255).astype(np.uint8))
