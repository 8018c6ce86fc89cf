"""Synthesised lines across barcodes, as poor print and poor cameras give them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pickcell.core.arrays import Array
from pickcell.perception.barcodes import alphabet
from pickcell.perception.barcodes.alphabet import CODE128, LEFT, RIGHT

_OVERSAMPLING = 2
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
    parity_offsets = np.where(parities & _BITS, 10, 0)
    left = LEFT + parity_offsets + rng.integers(10, size=6)
    return left if kind == "UPCE" else np.concatenate([left, RIGHT + rng.integers(10, size=6)])


def random_stripes(rng: np.random.Generator) -> Array:
    """The runs of something else: a code of narrow and wide bars, or any stripes."""
    count = 2 * rng.integers(8, 55) + 1
    if rng.random() < 0.6:
        is_wide = rng.random(count) < 0.37
        return np.where(is_wide, rng.uniform(2, 3), 1)
    return rng.uniform(1, 4, count)


def scan(rng: np.random.Generator, runs: Array, marks: Array, length: int, blur: float) -> tuple[Array, Array]:
    """A line of `length` samples across the runs, and the samples at which the `marks` lie. `blur` is in modules."""
    modules = runs.sum()
    span = length * rng.uniform(0.66, 0.93)
    start = (length - span) * rng.uniform(0.2, 0.8)
    module = span / modules
    bend = rng.uniform(0.01, 0.95) ** 2
    turn = rng.uniform(-0.2, 0.2)
    slant = rng.normal(0, 0.08)

    def place(at: Array) -> Array:
        """On a bottle, seen in perspective."""
        angles = (bend * (np.append(at, (0, modules)) * 2 / modules - 1) + turn).clip(-1.5, 1.5)
        share = (np.sin(angles[:-2]) - np.sin(angles[-2])) / (np.sin(angles[-1]) - np.sin(angles[-2]))
        return np.asarray(start + span * share * (1 + slant) / (1 + slant * share)).reshape(at.shape)

    ink_spread = rng.normal(0.01, 0.08)
    edges = np.cumsum([0, *runs]) + np.resize((-1, 1), len(runs) + 1) * ink_spread
    edge_jitter = rng.uniform(0, 0.07)
    edges = np.maximum.accumulate(place(edges + rng.normal(0, edge_jitter, len(edges))))
    ink = np.cumsum([0, *(np.diff(edges) * np.resize((1, 0), len(runs)))])
    grid = np.arange(_OVERSAMPLING * length + 1) / _OVERSAMPLING
    paper = 1 - _OVERSAMPLING * np.diff(np.interp(grid, edges, ink))
    for distance in (edges[0] - grid[1:], grid[1:] - edges[-1]):
        if rng.random() < 0.65:
            quiet_zone = module * rng.uniform(2.5, 12)
            beyond = distance > quiet_zone
            paper[beyond] = 1.2 * _clutter(rng, len(paper))[beyond]
    return _sampled(rng, _lit(rng, paper, module, blur), module), place(marks)


def _clutter(rng: np.random.Generator, length: int) -> Array:
    """Runs of random greys."""
    greys = rng.random(length)
    starts_a_run = rng.random(length) < rng.uniform(0, 0.1)
    return greys[np.cumsum(starts_a_run) % length]


def _lit(rng: np.random.Generator, paper: Array, module: float, blur: float) -> Array:
    """The light behind the lens: uneven, perhaps with a shadow's edge or a glare, and blurred."""
    along = np.linspace(-1, 1, len(paper))
    black = rng.uniform(0.02, 0.4)
    illumination = np.exp(np.polyval(rng.normal(0, (0.1, 0.15, 0.2, 0.01)), along))
    light = (black + (1 - black) * paper) * illumination
    if rng.random() < 0.25:
        shadow_depth = rng.uniform(-0.3, 0.3)
        shadow_edge = rng.uniform(-1, 1)
        sharpness = rng.uniform(4, 40)
        light *= 1 + shadow_depth * np.tanh((along - shadow_edge) * sharpness)
    if rng.random() < 0.25:
        glare = rng.uniform(0, 0.9)
        glare_centre = rng.uniform(-1, 1)
        glare_width = rng.uniform(0.01, 0.25)
        light += glare * np.exp(-np.square((along - glare_centre) / glare_width))
    near, far = (_blurred(rng, light, _OVERSAMPLING * module * blur * rng.uniform(0.8, 1.1)) for _ in range(2))
    if rng.random() < 0.3:
        return near + (far - near) * (along + 1) / 2
    return near


def _sampled(rng: np.random.Generator, light: Array, module: float) -> Array:
    """What a camera makes of the light: coarse pixels, clipping, gamma, noise and sharpening."""
    pixel = max(1, module / np.exp(rng.uniform(-0.1, 1.8)))
    borders = np.arange(-rng.random() * pixel, len(light) / _OVERSAMPLING + pixel, pixel) * _OVERSAMPLING
    padded = np.pad(light, 64, mode="edge")
    integral = np.interp(borders + 64, np.arange(len(padded)) + 1, np.cumsum(padded))
    pixels = np.diff(integral) / (_OVERSAMPLING * pixel)
    white = rng.uniform(0.85, 3)
    gamma = rng.uniform(0.4, 1.1)
    pixels = pixels.clip(0, white) ** gamma
    noise = gaussian_filter1d(rng.standard_normal(len(pixels)), rng.uniform(0.3, 1.5))
    pixels += noise * np.ptp(pixels) * np.exp(rng.uniform(-5.8, -2.8))
    if rng.random() < 0.5:
        sharpening = rng.uniform(0, 1.2)
        pixels += sharpening * (pixels - gaussian_filter1d(pixels, rng.uniform(0.8, 3)))
    pixel_centres = borders[1:] / _OVERSAMPLING - pixel / 2
    return np.interp(np.arange(len(light) // _OVERSAMPLING) + 0.5, pixel_centres, pixels)


def _blurred(rng: np.random.Generator, light: Array, sigma: float) -> Array:
    """By a random mixture of a lens out of focus, a soft lens and a shaking hand."""
    reach = int(4 * sigma) + 1
    offsets = np.arange(-reach, reach + 1) / sigma
    defocus = np.sqrt(np.maximum(1 - np.square(offsets / 2), 0))
    gaussian = np.exp(-np.square(offsets) / 2)
    shake = np.exp(np.polyval(rng.normal(0, 0.3, 3), offsets.clip(-2, 2)))
    shake[np.abs(offsets) >= 1.6] = 0
    kernels = np.array([kernel / kernel.sum() for kernel in (defocus, gaussian, shake)])
    mixture = rng.dirichlet((0.6, 0.4, 0.25)) @ kernels
    return np.convolve(np.pad(light, reach, mode="edge"), mixture, "valid")
