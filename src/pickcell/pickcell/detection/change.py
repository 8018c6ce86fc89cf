"""What differs between a photo and the empty table."""

from functools import reduce

import cv2
import numpy as np

from pickcell.arrays import Array, Image

SHADED, CHANGED = 1, 2
"""A `SHADED` pixel is only darker than before, as in a shadow or on a grey item. A `CHANGED` one is no shadow."""
_DEEPEST_SHADOW = 0.3
_BURNT_OUT = 250
_SHIFT_SIDE = 160
_BLUR, _SQUARE = cv2.getGaussianKernel(7, 0.9, cv2.CV_32F), np.ones((3, 3), np.uint8)


def exposure_gain(image: Image, empty: Image) -> Array:
    """How much brighter each channel is than in the empty view, judged on the margins, where the item is not."""
    now, before = (_margins(pixels).astype(np.float32) for pixels in (image, empty))
    brightest, brightest_before = (reduce(np.maximum, pixels.T) for pixels in (np.maximum(now, before), before))
    usable = (brightest < _BURNT_OUT) & (brightest_before > 15)
    return np.median((now[usable] + 0.5) / (before[usable] + 0.5), axis=0) if usable.any() else np.ones(3)


def exposed(empty: Image, gain: Array, image: Image) -> Array:
    """The empty view at the image's exposure, in floats. Where it was burnt out, anything bright enough may be it."""
    expected = cv2.LUT(empty, np.minimum(np.arange(256)[:, None, None] * gain, 255).astype(np.float32))
    return (
        np.maximum(expected, image, out=expected, where=empty >= _BURNT_OUT) if empty.max() >= _BURNT_OUT else expected
    )


def compare(image: Image, empty: Image) -> tuple[Array, Array]:
    """The change map, which holds 0, `SHADED` or `CHANGED` for each pixel, and the exposure gain."""
    gain = exposure_gain(image, empty)
    return _change_map(image, exposed(empty, gain, image)), gain


def background_shift(image: Image, empty: Image) -> float:
    """By how many pixels the background has moved, or 0 if it is too plain to tell."""
    size = np.array([_SHIFT_SIDE, 3 * _SHIFT_SIDE // 4])
    greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32) for pixels in (image, empty))
    now, before = (cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA) for grey in greys)
    window = cv2.createHanningWindow(size.tolist(), cv2.CV_32F) ** 0.25
    shift = cv2.phaseCorrelate(before - before.mean(), now - now.mean(), window)[0]
    moved = cv2.warpAffine(
        before,
        np.column_stack([np.eye(2), shift]),
        size.tolist(),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    # The item disturbs the correlation, so a shift counts only if it makes the margins agree better.
    ratios = (np.log((now + 8) / (other.clip(0) + 8)) for other in (before, moved))
    unshifted, shifted = (np.abs(_margins(cv2.Laplacian(ratio, cv2.CV_32F, ksize=3))).mean() for ratio in ratios)
    return float(np.linalg.norm(shift / size * image.shape[1::-1])) if shifted < 0.8 * unshifted else 0


def _change_map(image: Image, expected: Array) -> Array:
    """It works on one channel at a time and in place, which keeps the arrays in the processor's cache."""
    power, shared, apart = np.zeros((3, *image.shape[:2]), np.float32)
    margins = []
    for channel in range(3):
        now, before = (
            cv2.sepFilter2D(cv2.extractChannel(pixels, channel), cv2.CV_32F, _BLUR, _BLUR)
            for pixels in (image, expected)
        )
        cv2.subtract(now, before, now)
        margins.append(_margins(now))
        cv2.accumulateSquare(before, power)
        cv2.accumulateSquare(now, apart)
        cv2.accumulateProduct(now, before, shared)
    noise = float(np.median(np.linalg.norm(margins, axis=0)))
    brightness = cv2.sqrt(power + 1)
    # Edges in the background flicker with focus and vibration.
    contrast = cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, _SQUARE)
    tolerance = cv2.addWeighted(brightness, 0.02, contrast, 0.3, max(7, 3 * noise))
    cv2.multiply(tolerance, tolerance, tolerance)

    levels = (apart > tolerance).view(np.uint8)
    at = np.flatnonzero(levels)
    power, shared, apart, tolerance = (values.ravel()[at] for values in (power, shared, apart, tolerance))
    darkening = np.clip(shared / (power + 1), _DEEPEST_SHADOW - 1, 0)
    levels.flat[at] += apart - 2 * darkening * shared + darkening**2 * power > tolerance
    return cv2.morphologyEx(levels, cv2.MORPH_OPEN, _SQUARE)


def _margins(image: Array) -> Array:
    sparse = image[::4, ::4]
    rows, columns = (max(1, side // 7) for side in sparse.shape[:2])
    strips = (sparse[:rows], sparse[-rows:], sparse[:, :columns], sparse[:, -columns:])
    return np.concatenate([strip.reshape(-1, *image.shape[2:]) for strip in strips])
