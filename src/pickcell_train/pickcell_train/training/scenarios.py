"""Measures how a site's photos look, and gives other photos that look."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from pydantic import Field

from pickcell.config.yaml_files import Section
from pickcell.core.arrays import Array, Image
from pickcell.core.images import shrunk

_MEASURING_SIDE_PX = 352
_SAMPLES = 1500
_BISECTION_STEPS = 8
_GREY = np.array([0.299, 0.587, 0.114], np.float32)


class Scenario(Section):
    lightness: float = Field(ge=0, le=1)
    saturation: float = Field(ge=0, le=1)
    """Like the lightness, that of the image's mean colour in HSL."""
    contrast: float = Field(ge=0)
    """The mean squared difference in grey level between neighbouring pixels."""


# As measured in the paper on adaptive augmentation for carton detection, with its saturations divided by 255.
SCENARIOS = {
    "day": Scenario(lightness=0.562, saturation=0.156, contrast=409),
    "night": Scenario(lightness=0.274, saturation=0.181, contrast=255),
    "fog": Scenario(lightness=0.536, saturation=0.065, contrast=196),
}


def measure(images: Iterable[Image]) -> Scenario:
    """The mean over the images, each at the size at which the detector sees it."""
    pairs = (_neighbours(shrunk(image, _MEASURING_SIDE_PX)) for image in images)
    contrast, lightness, saturation = np.mean([_figures(pair) for pair in pairs], axis=0).round(3).tolist()
    return Scenario(lightness=lightness, saturation=saturation, contrast=contrast)


def convert(image: Image, scenario: Scenario) -> Image:
    """Finds a gain, an offset and a saturation factor by bisection, on a sample of the pixels."""
    pairs = _neighbours(image)
    pairs = pairs[:, np.random.default_rng(0).integers(pairs.shape[1], size=_SAMPLES)]
    pivot = float(pairs.mean())
    # The gain sets the contrast, the offset the lightness, and the last factor the saturation.
    settings = [1.0, 0.0, 1.0]

    def figure(index: int, value: float) -> float:
        settings[index] = value
        return _figures(_adjust(pairs, pivot, *settings))[index]

    goals = (scenario.contrast, scenario.lightness, scenario.saturation)
    bounds = ((0.2, 2.5), (-200, 200), (0, 3))
    # Clipping couples the three, so they are solved twice over.
    for _ in range(2):
        for index, goal in enumerate(goals):
            settings[index] = _bisect(partial(figure, index), goal, *bounds[index])
    return (_adjust(image.astype(np.float32), pivot, *settings) + 0.5).astype(np.uint8)


def _bisect(rising: Callable[[float], float], goal: float, low: float, high: float) -> float:
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        if rising(middle) < goal:
            low = middle
        else:
            high = middle
    return (low + high) / 2


def _adjust(pixels: Array, pivot: float, gain: float, offset: float, saturation: float) -> Array:
    pixels = np.clip(gain * pixels + (pivot - gain * pivot + offset), 0, 255)
    red, green, blue = pixels[..., :1], pixels[..., 1:2], pixels[..., 2:]
    light = (np.maximum(np.maximum(red, green), blue) + np.minimum(np.minimum(red, green), blue)) / 2
    return np.clip(light + saturation * (pixels - light), 0, 255)


def _neighbours(image: Image) -> Array:
    """Every pixel with the one to its right, and with the one below it."""
    firsts = (image[:, :-1], image[:-1])
    seconds = (image[:, 1:], image[1:])
    return np.array([np.concatenate([part.reshape(-1, 3) for part in side]) for side in (firsts, seconds)], np.float32)


def _figures(pairs: Array) -> tuple[float, float, float]:
    """Contrast, lightness and saturation."""
    colour = (np.full(pairs.shape[1], 1 / 255 / pairs.shape[1]) @ pairs[0]).tolist()
    lightness = (max(colour) + min(colour)) / 2
    saturation = (max(colour) - min(colour)) / max(1 - abs(2 * lightness - 1), 1e-6)
    contrast = float(np.square((pairs[0] - pairs[1]) @ _GREY).mean())
    return contrast, lightness, min(saturation, 1)
