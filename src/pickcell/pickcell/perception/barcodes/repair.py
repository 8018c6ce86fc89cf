"""Repairs a strip: a grey window around a linear code, whose rows cross the bars."""

from collections.abc import Iterator

import cv2
import numpy as np

from pickcell.core.arrays import Array

_THREE_SAMPLES = np.ones((1, 3), np.uint8)
_LINES = 4
_LINES_IN_A_THIRD = 3
_ROW_PERCENTILES = (15, 35, 55)

# How far each side of a bar is moved.
_FAINT_GROWTH_SAMPLES = 0.6
_THIN_GROWTH_SAMPLES = 1
_EQUALISED_GROWTH_SAMPLES = 0.5
_EQUALISED_EXTRA_GROWTH_SAMPLES = 0.3
_INK_SPREAD_SAMPLES = 0.6

# Following the bars. A divisor gives a filter's size as a part of the strip's length.
_SMOOTHING_SIGMA_DIVISOR = 300
_SHADING_WIDTH_DIVISOR = 24
_FLOW_SIGMA_DIVISOR = 50
_FLOW_ROWS = 3
_FLOW_DAMPING_SHARE = 0.03
"""Of the mean gradient energy. It keeps the slope small where there are no edges."""
_MAX_SLOPE_SAMPLES = 3.0
"""The most by which a bar is followed sideways from one row to the next."""

# Evening out the contrast
_PAPER_RADIUS_DIVISOR = 22
_DEPTH_FLOOR_SHARE = 0.15
"""Of the greatest depth. It limits the gain where there are no bars."""
_ONE_BAR = np.ones((1, 7), np.uint8)
_NOISE_DEPTH_SHARE = 0.05
"""The depth, as a share of the contrast, below which a bar is mostly noise."""


def repairs(strip: Array) -> Iterator[Array]:
    """Sets of a few scan lines, each of which undoes another kind of damage."""
    straight = _straightened(strip, anchor_row=len(strip) // 2)
    levelled = _averaged(_levelled(straight), _LINES)
    yield levelled

    # Flash and glare leave thin bars faint, and all bars thin.
    deepened = -np.sqrt(1 - levelled)
    yield deepened
    yield _thickened(deepened, _FAINT_GROWTH_SAMPLES)
    yield _thickened(levelled, _THIN_GROWTH_SAMPLES)
    equalised = _equalised(levelled)
    yield _thickened(equalised, _EQUALISED_GROWTH_SAMPLES)
    yield _thickened(_thickened(equalised, _THIN_GROWTH_SAMPLES), _EQUALISED_EXTRA_GROWTH_SAMPLES)

    # A glint or a stain spoils only some rows of a bar.
    yield np.percentile(straight, _ROW_PERCENTILES, axis=0).astype(np.float32)

    # A fold moves the bars by less in some rows than in others.
    third = len(strip) // 3
    top_third = _straightened(strip, anchor_row=third // 2)[:third]
    yield _averaged(_levelled(top_third), _LINES_IN_A_THIRD)
    bottom_third = _straightened(strip, anchor_row=len(strip) - third // 2)[-third:]
    yield _averaged(_levelled(bottom_third), _LINES_IN_A_THIRD)

    yield _thinned(_averaged(straight, _LINES), _INK_SPREAD_SAMPLES)

    # A dead dot of a thermal head leaves a light line, thinner than any space, down a bar.
    yield cv2.morphologyEx(levelled, cv2.MORPH_OPEN, _THREE_SAMPLES)


def _straightened(strip: Array, anchor_row: int) -> Array:
    """Each bar followed up and down from the anchor row, and made straight, as a crumpled bag needs."""
    rows, length = strip.shape
    slopes = _bar_slopes(strip)
    columns = np.arange(length)
    x, y = np.meshgrid(columns.astype(np.float32), np.arange(rows, dtype=np.float32))
    for row in range(anchor_row, rows - 1):
        x[row + 1] = x[row] + np.interp(x[row], columns, slopes[row])
    for row in range(anchor_row, 0, -1):
        x[row - 1] = x[row] - np.interp(x[row], columns, slopes[row - 1])
    return cv2.remap(strip, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _bar_slopes(strip: Array) -> Array:
    """How far the bars shift from each row to the next, as one-dimensional Lucas-Kanade optical flow."""
    length = strip.shape[1]
    smooth = cv2.GaussianBlur(strip, (0, 1), length / _SMOOTHING_SIGMA_DIVISOR)
    # The central difference, averaged over each two rows.
    dx = cv2.Sobel(smooth[1:] + smooth[:-1], -1, 1, 0, ksize=1, scale=0.25)
    dy = np.diff(smooth, axis=0)
    dy -= cv2.blur(dy, (length // _SHADING_WIDTH_DIVISOR, 1))
    sigma = length / _FLOW_SIGMA_DIVISOR
    product = cv2.GaussianBlur(dx * dy, (0, _FLOW_ROWS), sigma)
    energy = cv2.GaussianBlur(dx * dx, (0, _FLOW_ROWS), sigma)
    slopes = -product / (energy + _FLOW_DAMPING_SHARE * energy.mean() + 1e-6)
    return slopes.clip(-_MAX_SLOPE_SAMPLES, _MAX_SLOPE_SAMPLES)


def _levelled(strip: Array) -> Array:
    """With paper at 1 and ink at 0 everywhere, whatever the glare or shadow."""
    width = strip.shape[1] // _PAPER_RADIUS_DIVISOR * 2 + 1
    kernel = np.ones((1, width), np.uint8)
    smooth = cv2.blur(strip, (3, 1))
    paper = cv2.blur(cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, kernel), (width, 1))
    darkness = (paper - strip).clip(0)
    depth = cv2.blur(cv2.dilate(darkness, kernel), (width, 1))
    return np.asarray(1 - darkness / (depth + _DEPTH_FLOOR_SHARE * depth.max() + 1e-6))


def _averaged(strip: Array, rows: int) -> Array:
    return cv2.resize(strip, (strip.shape[1], rows), interpolation=cv2.INTER_AREA)


def _equalised(lines: Array) -> Array:
    """Makes each bar of levelled lines, however faint, as dark in its middle as any other."""
    darkness = 1 - lines
    return np.asarray(-darkness / (cv2.dilate(darkness, _ONE_BAR) + _NOISE_DEPTH_SHARE))


def _thickened(lines: Array, samples: float) -> Array:
    """Each bar grows on both sides, by up to one sample."""
    return np.asarray(lines + samples * (cv2.erode(lines, _THREE_SAMPLES) - lines))


def _thinned(lines: Array, samples: float) -> Array:
    return -_thickened(-lines, samples)
