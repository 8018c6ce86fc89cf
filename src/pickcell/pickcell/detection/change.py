"""What differs between a photo and the empty table."""

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.images import reduced

SHADED, CHANGED = 1, 2
"""A `SHADED` pixel is only darker than before, as in a shadow or on a grey item. A `CHANGED` one is no shadow."""
_DEEPEST_SHADOW = 0.3
_BURNT_OUT = 250
_MOST_SHIFT_PX = 2
_CELL_PX = 4
_BLUR, _SQUARE = cv2.getGaussianKernel(5, 0.9, cv2.CV_32F), np.ones((3, 3), np.uint8)
_SUM = np.ones(3, np.float32)


class Background:
    """One camera's empty view. A photo is compared with it in coarse cells, and pixel by pixel where those differ."""

    def __init__(self, empty: Image) -> None:
        self._empty, self._cells, self._bands = empty, _cells(empty), _bands(empty)
        self._grey = _grey(self._cells)
        self._slack = 0.012 * (brightness := np.linalg.norm(self._cells, axis=2)) + 0.08 * _contrast(brightness)
        height, width = self._grey.shape
        self._window = cv2.createHanningWindow((width, height), cv2.CV_32F) ** 0.25

    def compare(self, image: Image) -> tuple[Array, Array, bool]:
        """The change map, the exposure gain, and whether the background has moved.

        The map holds 0, `SHADED` or `CHANGED` for each pixel.
        """
        cells, bands = _cells(image), _bands(image)
        gain = _exposure_gain(cells, self._cells)
        flicker = cv2.sepFilter2D(bands - exposed(self._bands, gain, bands), -1, _BLUR, _BLUR)[len(bands) // 2]
        least = max(7, 3 * float(np.median(np.sqrt(np.square(flicker) @ _SUM))))

        apart = np.sqrt(np.square(cells - exposed(self._cells, gain, cells)) @ _SUM)
        suspect = (apart > 0.6 * least + gain.mean() * self._slack).view(np.uint8)
        change = np.zeros(image.shape[:2], np.uint8)
        part = tuple(slice(_CELL_PX * side.start, _CELL_PX * side.stop) for side in around(suspect, 2))
        change[part] = _change_map(image[part], exposed(self._empty[part], gain, image[part]), least)
        return change, gain, self._has_moved(_grey(cells))

    def _has_moved(self, now: Array) -> bool:
        """False too if the background is too plain to tell."""
        before = self._grey
        shift = cv2.phaseCorrelate(before - before.mean(), now - now.mean(), self._window)[0]
        if np.linalg.norm(shift) * _CELL_PX <= _MOST_SHIFT_PX:
            return False
        matrix = np.column_stack([np.eye(2), shift])
        moved = cv2.warpAffine(before, matrix, now.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        # The item disturbs the correlation, so a shift counts only if it makes the margins agree better.
        ratios = (np.log((now + 8) / (other.clip(0) + 8)) for other in (before, moved))
        unshifted, shifted = (np.abs(_margins(cv2.Laplacian(ratio, cv2.CV_32F, ksize=3), 4)).mean() for ratio in ratios)
        return bool(shifted < 0.8 * unshifted)


def exposed(empty: Image, gain: Array, image: Image) -> Array:
    """The empty view at the image's exposure, in floats. Where it was burnt out, anything bright enough may be it."""
    expected = cv2.LUT(empty, np.minimum(np.arange(256)[:, None, None] * gain, 255).astype(np.float32))
    return (
        np.maximum(expected, image, out=expected, where=empty >= _BURNT_OUT) if empty.max() >= _BURNT_OUT else expected
    )


def around(mask: Array, margin: int) -> tuple[slice, slice]:
    """The rows and columns that hold all that is marked. If nothing is, they are those of a corner."""
    x, y, width, height = cv2.boundingRect(mask)
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def _exposure_gain(image: Image, empty: Image) -> Array:
    """How much brighter each channel is than in the empty view, judged on the margins, where the item is not."""
    now, before = (np.ascontiguousarray(_margins(pixels, 2).T, np.float32) for pixels in (image, empty))
    usable = (np.maximum(now, before).max(axis=0) < _BURNT_OUT) & (before.max(axis=0) > 15)
    return np.median(((now + 0.5) / (before + 0.5)).compress(usable, axis=1), axis=1) if usable.any() else np.ones(3)


def _change_map(image: Image, expected: Array, least: float) -> Array:
    """It works on one channel at a time and in place, which keeps the arrays in the processor's cache."""
    power, shared, apart = np.zeros((3, *image.shape[:2]), np.float32)
    for pair in zip(cv2.split(image), cv2.split(expected), strict=True):
        now, before = (cv2.sepFilter2D(channel, cv2.CV_32F, _BLUR, _BLUR) for channel in pair)
        cv2.subtract(now, before, now)
        cv2.accumulateSquare(before, power)
        cv2.accumulateSquare(now, apart)
        cv2.accumulateProduct(now, before, shared)
    power += 1
    brightness = cv2.sqrt(power)
    # Edges in the background flicker with focus and vibration.
    tolerance = cv2.addWeighted(brightness, 0.02, _contrast(brightness), 0.3, least)
    cv2.multiply(tolerance, tolerance, tolerance)

    levels = (apart > tolerance).view(np.uint8)
    darkening = np.clip(shared / power, _DEEPEST_SHADOW - 1, 0)
    apart += darkening * (darkening * power - 2 * shared)
    levels += apart > tolerance
    return cv2.morphologyEx(levels, cv2.MORPH_OPEN, _SQUARE)


def _contrast(brightness: Array) -> Array:
    return cv2.morphologyEx(brightness, cv2.MORPH_GRADIENT, _SQUARE)


def _cells(image: Image) -> Image:
    height, width = (side // _CELL_PX for side in image.shape[:2])
    return reduced(image[: height * _CELL_PX, : width * _CELL_PX], (width, height))


def _grey(image: Image) -> Array:
    return cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2GRAY)


def _bands(image: Image) -> Image:
    """A strip from each margin, as wide as the blur, end to end."""
    turned = (image, image[::-1], image.swapaxes(0, 1), image.swapaxes(0, 1)[::-1])
    return np.ascontiguousarray(np.hstack([side[len(side) // 14 :][: len(_BLUR)] for side in turned]))


def _margins(image: Array, step: int) -> Array:
    sparse = image[::step, ::step]
    rows, columns = (max(1, side // 7) for side in sparse.shape[:2])
    strips = (sparse[:rows], sparse[-rows:], sparse[:, :columns], sparse[:, -columns:])
    return np.concatenate([strip.reshape(-1, *image.shape[2:]) for strip in strips])
