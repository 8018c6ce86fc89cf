"""Repairs a strip: a grey window around a linear code, whose rows cross the bars."""

from collections.abc import Iterator

import cv2
import numpy as np

from pickcell.core.arrays import Array

_THREE_SAMPLES = np.ones((1, 3), np.uint8)
_FAINTEST = 0.05
"""The depth, as a share of the contrast, below which a bar is mostly noise."""
_STEEPEST = 3.0
"""The most samples by which a bar is followed sideways from one row to the next."""


def repaired(strip: Array) -> Iterator[Array]:
    """Sets of a few scan lines, each of which undoes another kind of damage."""
    third = len(strip) // 3
    straight = unbent(strip, len(strip) // 2)
    even = _averaged(levelled(straight), 4)
    # Flash and glare leave thin bars faint, and all bars thin.
    deepened = -np.sqrt(1 - even)
    yield even
    yield deepened
    yield _thickened(deepened, 0.6)
    yield _thickened(even, 1)
    yield _thickened(_equally_deep(even), 0.5)
    yield _thickened(_thickened(_equally_deep(even), 1), 0.3)
    # A glint or a stain spoils only some rows of a bar.
    yield np.percentile(straight, (15, 35, 55), axis=0).astype(np.float32)
    # A fold moves the bars by less in some rows than in others.
    yield _averaged(levelled(unbent(strip, third // 2)[:third]), 3)
    yield _averaged(levelled(unbent(strip, len(strip) - third // 2)[-third:]), 3)
    # Ink spreads.
    yield -_thickened(-_averaged(straight, 4), 0.6)
    # A dead dot of a thermal head leaves a light line, thinner than any space, down a bar.
    yield cv2.morphologyEx(even, cv2.MORPH_OPEN, _THREE_SAMPLES)


def unbent(strip: Array, anchor: int) -> Array:
    """Each bar followed up and down from the row `anchor`, and made straight, as a crumpled bag needs."""
    rows, length = strip.shape
    smooth = cv2.GaussianBlur(strip, (0, 1), length / 300)
    across = cv2.Sobel(smooth[1:] + smooth[:-1], -1, 1, 0, ksize=1, scale=0.25)
    down = np.diff(smooth, axis=0)
    down -= cv2.blur(down, (length // 24, 1))
    product, energy = (cv2.GaussianBlur(across * other, (0, 3), length / 50) for other in (down, across))
    slopes = (-product / (energy + 0.03 * energy.mean() + 1e-6)).clip(-_STEEPEST, _STEEPEST)
    columns = np.arange(length)
    x, y = np.meshgrid(columns.astype(np.float32), np.arange(rows, dtype=np.float32))
    for row in range(anchor, rows - 1):
        x[row + 1] = x[row] + np.interp(x[row], columns, slopes[row])
    for row in range(anchor, 0, -1):
        x[row - 1] = x[row] - np.interp(x[row], columns, slopes[row - 1])
    return cv2.remap(strip, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def levelled(strip: Array) -> Array:
    """With paper at 1 and ink at 0 everywhere, whatever the glare or shadow."""
    reach = np.ones((1, strip.shape[1] // 22 * 2 + 1), np.uint8)
    smooth = cv2.blur(strip, (3, 1))
    paper = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, reach), reach.shape[::-1])
    darkness = (paper - strip).clip(0)
    depth = cv2.blur(cv2.dilate(darkness, reach), reach.shape[::-1])
    return np.asarray(1 - darkness / (depth + 0.15 * depth.max() + 1e-6))


def _averaged(strip: Array, rows: int) -> Array:
    return cv2.resize(strip, (strip.shape[1], rows), interpolation=cv2.INTER_AREA)


def _equally_deep(lines: Array) -> Array:
    """Each bar of levelled lines, however faint, with its middle as dark as that of any other."""
    darkness = 1 - lines
    return np.asarray(-darkness / (cv2.dilate(darkness, np.ones((1, 7), np.uint8)) + _FAINTEST))


def _thickened(lines: Array, samples: float) -> Array:
    """Each bar grows by up to one sample on both sides."""
    return np.asarray(lines + samples * (cv2.erode(lines, _THREE_SAMPLES) - lines))
