"""Tells an unread matrix code from logos, photos, print and grilles by its texture."""

import cv2
import numpy as np

from pickcell.core.arrays import Image
from pickcell.perception.barcodes.polygons import centre_and_size, quad_of
from pickcell.perception.barcodes.rectify import window

_MIDDLE_SHARE = 0.7
"""Of the box's sides. Only this middle part is judged."""
_SIDE_PX = 96
"""The middle is sampled at about this size."""

_MIN_INK_VARIANCE_SHARE = 0.96
"""The share of the colours' variance that lies along the axis from paper to ink."""
_MIN_BIMODALITY = 0.68
"""The share of that variance which two levels explain: 0.64 for noise, and 1 for sharp modules."""

_BLUR_SIGMA_PX = 0.7
_LOCAL_MEAN_PX = _SIDE_PX // 3 + 1
_MIN_TRANSITIONS = 8
"""Between dark and light, on a line across the middle. A logo has fewer."""
_MAX_COHERENCE = 0.3
"""Of the gradients. A matrix code has as many edges one way as the other, unlike rows of print."""
_MAX_AUTOCORRELATION = 0.22
"""A matrix code does not repeat, unlike a grille."""
_MIN_LAG_PX = 6
_MIN_LAG_RUNS = 1.5
"""The autocorrelation counts only at lags of over this many mean distances between transitions."""


def has_two_tones(image: Image, box: tuple[float, ...]) -> bool:
    """Whether the middle of the box is one ink on one paper, unlike a photo or a colourful logo."""
    corners = np.reshape(box, (2, 2))
    centre = corners.mean(axis=0)
    reach = _MIDDLE_SHARE / 2 * (corners[1] - corners[0])
    x0, y0 = (centre - reach).astype(int)
    x1, y1 = (centre + reach).astype(int)
    step = 1 + max(x1 - x0, y1 - y0) // _SIDE_PX
    colours = image[y0 : y1 + 1 : step, x0 : x1 + 1 : step].reshape(-1, 3).astype(float)
    colours -= colours.mean(axis=0)
    variances, axes = np.linalg.eigh(colours.T @ colours)
    ink_variance = variances[-1]
    levels = colours @ axes[:, -1]
    bimodality = np.square(np.abs(levels).sum()) / (len(levels) * ink_variance + 1)
    return bool(ink_variance > _MIN_INK_VARIANCE_SHARE * variances.sum() and bimodality > _MIN_BIMODALITY)


def looks_like_modules(image: Image, box: tuple[float, ...]) -> bool:
    """Whether the middle of the box holds the fine, random pattern of a matrix code."""
    centre, size = centre_and_size(box)
    grey, _ = window(image, quad_of(centre, 0, _MIDDLE_SHARE * size), (_SIDE_PX, _SIDE_PX))
    grey = cv2.GaussianBlur(grey, (0, 0), _BLUR_SIGMA_PX)
    pattern = grey - cv2.blur(grey, (_LOCAL_MEAN_PX, _LOCAL_MEAN_PX))
    light = pattern > 0
    transitions = (np.diff(light, axis=0).sum() + np.diff(light, axis=1).sum()) / (2 * _SIDE_PX)
    if transitions < _MIN_TRANSITIONS:
        return False

    gradients = cv2.Scharr(grey, -1, 1, 0) + 1j * cv2.Scharr(grey, -1, 0, 1)
    coherence = abs(np.square(gradients).sum()) / np.square(np.abs(gradients)).sum()

    autocorrelation = np.fft.irfft2(np.square(np.abs(np.fft.rfft2(pattern))))
    lags = np.minimum(np.arange(_SIDE_PX), _SIDE_PX - np.arange(_SIDE_PX))
    beyond_a_module = np.hypot(lags, lags[:, None]) > max(_MIN_LAG_PX, _MIN_LAG_RUNS * _SIDE_PX / transitions)
    repetition = autocorrelation[beyond_a_module].max()
    return bool(coherence < _MAX_COHERENCE and repetition < _MAX_AUTOCORRELATION * autocorrelation[0, 0])
