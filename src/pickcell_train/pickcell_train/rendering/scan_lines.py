"""Synthesised lines across barcodes, as poor print and poor cameras give them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pickcell.core.arrays import Array
from pickcell.perception.barcodes import alphabet
from pickcell.perception.barcodes.alphabet import CODE128, LEFT, RIGHT

_FINE = 2
_BITS = 2 ** np.arange(5, -1, -1)


def random_symbols(rng: np.random.Generator) -> Array:
    """Check digits are random too, so that the network cannot lean on them and they remain a test."""
    kind = rng.choice(["EAN13", "EAN8", "UPCE", "Code128"], p=[0.48, 0.06, 0.04, 0.42])
    if kind == "Code128":
        values = rng.integers(alphabet.FIRST_START, size=rng.integers(3, 19))
        return CODE128 + np.array([alphabet.FIRST_START + rng.integers(3), *values, alphabet.STOP])
    if kind == "EAN8":
        return np.repeat([LEFT, RIGHT], 4) + rng.integers(10, size=8)
    parities = rng.choice(alphabet.UPCE_PARITIES if kind == "UPCE" else alphabet.EAN13_PARITIES)
    left = LEFT + 10 * (parities & _BITS > 0) + rng.integers(10, size=6)
    return left if kind == "UPCE" else np.concatenate([left, RIGHT + rng.integers(10, size=6)])


def random_stripes(rng: np.random.Generator) -> Array:
    """The runs of something else: a code of narrow and wide bars, or any stripes."""
    count = 2 * rng.integers(8, 55) + 1
    return np.where(rng.random(count) < 0.37, rng.uniform(2, 3), 1) if rng.random() < 0.6 else rng.uniform(1, 4, count)


def scan(rng: np.random.Generator, runs: Array, marks: Array, length: int, blur: float) -> tuple[Array, Array]:
    """A line of `length` samples across the runs, and the samples at which the `marks` lie. `blur` is in modules."""
    modules, span = runs.sum(), length * rng.uniform(0.66, 0.93)
    start, module = (length - span) * rng.uniform(0.2, 0.8), span / modules
    bend, turn, slant = rng.uniform(0.01, 0.95) ** 2, rng.uniform(-0.2, 0.2), rng.normal(0, 0.08)

    def place(at: Array) -> Array:
        """On a bottle, seen in perspective."""
        angles = (bend * (np.append(at, (0, modules)) * 2 / modules - 1) + turn).clip(-1.5, 1.5)
        share = (np.sin(angles[:-2]) - np.sin(angles[-2])) / (np.sin(angles[-1]) - np.sin(angles[-2]))
        return np.asarray(start + span * share * (1 + slant) / (1 + slant * share)).reshape(at.shape)

    edges = np.cumsum([0, *runs]) + np.resize((-1, 1), len(runs) + 1) * rng.normal(0.01, 0.08)
    edges = np.maximum.accumulate(place(edges + rng.normal(0, rng.uniform(0, 0.07), len(edges))))
    ink = np.cumsum([0, *(np.diff(edges) * np.resize((1, 0), len(runs)))])
    grid = np.arange(_FINE * length + 1) / _FINE
    paper = 1 - _FINE * np.diff(np.interp(grid, edges, ink))
    for distance in (edges[0] - grid[1:], grid[1:] - edges[-1]):
        if rng.random() < 0.65:
            beyond = distance > module * rng.uniform(2.5, 12)
            clutter = rng.random(len(paper))[np.cumsum(rng.random(len(paper)) < rng.uniform(0, 0.1)) % len(paper)]
            paper[beyond] = 1.2 * clutter[beyond]
    return _photographed(rng, paper, module, blur), place(marks)


def _photographed(rng: np.random.Generator, paper: Array, module: float, blur: float) -> Array:
    along = np.linspace(-1, 1, len(paper))
    black = rng.uniform(0.02, 0.4)
    light = (black + (1 - black) * paper) * np.exp(np.polyval(rng.normal(0, (0.1, 0.15, 0.2, 0.01)), along))
    if rng.random() < 0.25:
        light *= 1 + rng.uniform(-0.3, 0.3) * np.tanh((along - rng.uniform(-1, 1)) * rng.uniform(4, 40))
    if rng.random() < 0.25:
        light += rng.uniform(0, 0.9) * np.exp(-np.square((along - rng.uniform(-1, 1)) / rng.uniform(0.01, 0.25)))
    near, far = (_blurred(rng, light, _FINE * module * blur * rng.uniform(0.8, 1.1)) for _ in range(2))
    light = near + (far - near) * (along + 1) / 2 * (rng.random() < 0.3)

    pixel = max(1, module / np.exp(rng.uniform(-0.1, 1.8)))
    borders = np.arange(-rng.random() * pixel, len(paper) / _FINE + pixel, pixel) * _FINE
    light = np.pad(light, 64, mode="edge")
    pixels = np.diff(np.interp(borders + 64, np.arange(len(light)) + 1, np.cumsum(light))) / (_FINE * pixel)
    pixels = pixels.clip(0, rng.uniform(0.85, 3)) ** rng.uniform(0.4, 1.1)
    noise = gaussian_filter1d(rng.standard_normal(len(pixels)), rng.uniform(0.3, 1.5))
    pixels += noise * np.ptp(pixels) * np.exp(rng.uniform(-5.8, -2.8))
    if rng.random() < 0.5:
        pixels += rng.uniform(0, 1.2) * (pixels - gaussian_filter1d(pixels, rng.uniform(0.8, 3)))
    return np.interp(np.arange(len(paper) // _FINE) + 0.5, (borders[1:] / _FINE - pixel / 2), pixels)


def _blurred(rng: np.random.Generator, light: Array, sigma: float) -> Array:
    """By a lens out of focus, a soft lens, or a shaking hand."""
    offsets = np.arange(-(reach := int(4 * sigma) + 1), reach + 1) / sigma
    kernels = (
        np.sqrt(np.maximum(1 - np.square(offsets / 2), 0)),
        np.exp(-np.square(offsets) / 2),
        (np.abs(offsets) < 1.6) * np.exp(np.polyval(rng.normal(0, 0.3, 3), offsets.clip(-2, 2))),
    )
    kernel = rng.dirichlet((0.6, 0.4, 0.25)) @ np.array([kernel / kernel.sum() for kernel in kernels])
    return np.convolve(np.pad(light, reach, mode="edge"), kernel, "valid")
