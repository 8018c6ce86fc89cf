"""Tells a code that cannot be read from print, stripes and other things that the detector takes for one."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.barcodes.windows import moved, quad_of, sides_of, window

_LEAST_BARS = 11
"""An EAN-8 has 22 and the shortest Code 128 has 13. Blur merges some, and a smudge hides some."""
_LEAST_BLURRED = 5
"""The dark bands that are left of a code far out of focus."""
_STRAIGHT, _BENT = 0.85, 0.5
"""The least correlation between the edges of rows a third of the height apart. That of letters is lower."""
_LEAST_UNEVENNESS = 0.2
"""Of the distances between bars. Those of ribs, slats and hatching hardly change from one to the next."""
_LEAST_DEPTH = 0.12
"""Of a bar, as a share of the code's contrast."""
_FAINTEST_DEPTH = 0.04
_QUIET_PITCHES = 2.6
"""A gap of more usual distances between bars than this is a quiet zone."""
_FEWEST_RETAIL_BARS, _FITTING = 17, 0.1
"""A UPC-E's bars; and the share of its length by which a quad may miss an end of a code, and still show all of it."""
_ONE_INK = 0.96
"""The share of the colours' variance that lies between paper and ink."""
_LEAST_SPLIT = 0.68
"""The share of that variance which two levels explain: 0.64 for noise, and 1 for sharp modules."""
_LEAST_FLIPS = 8
"""Between dark and light, across the middle of a matrix code. A logo has fewer."""
_MOST_ALIGNMENT, _MOST_REPETITION = 0.3, 0.22
"""A matrix code has as many edges one way as the other, and does not repeat. Rows of print and grilles differ."""


@dataclass(frozen=True)
class Bars:
    count: int
    straightness: float
    unevenness: float

    @property
    def worth_repair(self) -> bool:
        return self.count >= _LEAST_BARS and self.unevenness > _LEAST_UNEVENNESS and self.straightness > _BENT

    @property
    def believable(self) -> bool:
        return self.count >= _LEAST_BARS and self.believable_if_blurred

    @property
    def believable_if_blurred(self) -> bool:
        return self.count >= _LEAST_BLURRED and self.unevenness > _LEAST_UNEVENNESS and self.straightness > _STRAIGHT


def measure_bars(image: Image, quad: Array) -> Bars:
    length = int(np.clip(2 * sides_of(quad)[0], 128, 768))
    strip = cv2.GaussianBlur(window(image, quad, (length, 12))[0][1:-1], (0, 1), max(0.6, length / 500))
    counts, unevenness = [], []
    for band in np.array_split(strip, 3):
        line = band.mean(axis=0)
        contrast = np.ptp(np.percentile(line, (5, 95)))
        middles = _middles_of_bars(line, _LEAST_DEPTH * contrast + 1)
        changes = np.abs(np.diff(np.log(np.diff(middles))))
        counts.append(len(middles))
        unevenness.append(np.percentile(changes, 65) if len(changes) else 0)
    return Bars(int(np.median(counts)), _straightness(strip), float(np.median(unevenness)))


def _middles_of_bars(line: Array, depth: float) -> list[int]:
    """The darkest sample between each fall by `depth` and the next such rise."""
    middles, lightest, darkest, middle = [], -np.inf, np.inf, None
    for place, level in enumerate(line.tolist()):
        if middle is None:
            lightest = max(lightest, level)
            if level < lightest - depth:
                darkest, middle = level, place
        elif level < darkest:
            darkest, middle = level, place
        elif level > darkest + depth:
            middles.append(middle)
            lightest, middle = level, None
    return middles


def _straightness(strip: Array) -> float:
    """Each sixth of the strip may lean its own way."""
    edges, lean = np.diff(strip, axis=1), max(1, strip.shape[1] // 100)
    columns = np.arange(lean, edges.shape[1] - lean)
    pieces = columns[: len(columns) // 6 * 6].reshape(6, -1)
    upper, lower = edges[:-4, pieces], edges[4:, pieces + np.arange(-lean, lean + 1)[:, None, None]].swapaxes(0, 1)
    correlations = (upper * lower).sum(axis=-1) / np.sqrt((upper**2).sum(axis=-1) * (lower**2).sum(axis=-1) + 1e-6)
    return float(np.median(correlations.max(axis=0)))


def between_quiet_zones(image: Image, quad: Array) -> Array | None:
    """The quad, lengthened or shortened to the run of bars at its middle, however faint. None if it fits already."""
    samples = 3 * int(np.clip(1.5 * sides_of(quad)[0], 128, 640))
    strip, to_image = window(image, quad, (samples, 4), 1)
    line = cv2.blur(strip[1:3].mean(axis=0, keepdims=True), (3, 1))[0]
    middles = np.array(_middles_of_bars(line, _FAINTEST_DEPTH * np.ptp(line[samples // 3 : -samples // 3]) + 2))
    pitches = np.diff(middles)
    inside = pitches[np.abs(middles[1:] - samples / 2) < samples / 6]
    if len(inside) < _LEAST_BARS / 2:
        return None
    pitch = np.median(inside)
    runs = np.split(middles, np.flatnonzero(pitches > _QUIET_PITCHES * pitch) + 1)
    run = max(runs, key=lambda run: (np.abs(run - samples / 2) < samples / 6).sum())
    ends = run[[0, -1]] + (-pitch / 2, pitch / 2)
    if len(run) < _FEWEST_RETAIL_BARS or np.abs(ends / samples * 3 - (1, 2)).max() < _FITTING:
        return None
    return moved(np.column_stack([ends[[0, 1, 1, 0]], (-0.5, -0.5, 3.5, 3.5)]), to_image)


def lies_on_dark(image: Image, quad: Array) -> bool:
    """Whether the bars are light: both quiet zones are darker than the code between them."""
    line = window(image, quad, (48, 1), 0.1)[0][0]
    return bool(max(line[2:4].mean(), line[-4:-2].mean()) < line[6:-6].mean())


def has_two_tones(image: Image, box: tuple[float, ...]) -> bool:
    """Whether the middle of the box is one ink on one paper, unlike a photo or a colourful logo."""
    corners = np.reshape(box, (2, 2))
    (x0, y0), (x1, y1) = (corners.mean(axis=0) + np.outer((-0.35, 0.35), corners[1] - corners[0])).astype(int)
    step = 1 + max(x1 - x0, y1 - y0) // 96
    colours = image[y0 : y1 + 1 : step, x0 : x1 + 1 : step].reshape(-1, 3).astype(float)
    colours -= colours.mean(axis=0)
    variances, axes = np.linalg.eigh(colours.T @ colours)
    levels = colours @ axes[:, -1]
    split = np.square(np.abs(levels).sum()) / (len(levels) * variances[-1] + 1)
    return bool(variances[-1] > _ONE_INK * variances.sum() and split > _LEAST_SPLIT)


def looks_like_modules(image: Image, box: tuple[float, ...]) -> bool:
    """Whether the middle of the box holds the fine, random pattern of a matrix code."""
    corners, side = np.reshape(box, (2, 2)), 96
    grey = window(image, quad_of(corners.mean(axis=0) - 0.5, 0, 0.7 * (corners[1] - corners[0])), (side, side))[0]
    grey = cv2.GaussianBlur(grey, (0, 0), 0.7)
    pattern = grey - cv2.blur(grey, (side // 3 + 1,) * 2)
    flips = (np.diff(pattern > 0, axis=0).sum() + np.diff(pattern > 0, axis=1).sum()) / (2 * side)
    if flips < _LEAST_FLIPS:
        return False
    gradients = cv2.Scharr(grey, -1, 1, 0) + 1j * cv2.Scharr(grey, -1, 0, 1)
    alignment = abs(np.square(gradients).sum()) / np.square(np.abs(gradients)).sum()
    likeness = np.fft.irfft2(np.square(np.abs(np.fft.rfft2(pattern))))
    shifts = np.minimum(np.arange(side), side - np.arange(side))
    beyond_a_module = np.hypot(shifts, shifts[:, None]) > max(6, 1.5 * side / flips)
    return bool(alignment < _MOST_ALIGNMENT and likeness[beyond_a_module].max() < _MOST_REPETITION * likeness[0, 0])
