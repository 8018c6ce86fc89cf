"""Finds the edges near those of a box, to a fraction of a pixel."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.sizing.edges import MIDDLES, EdgeImage
from pickcell.sizing.model import BLOOM, RIGID, cuboid_of

_STEP_PX = 0.5
_FLANK_PX = 2
_WEAKEST_EDGE = 1.5
_SHARPEST_PX = 0.8


@dataclass(frozen=True)
class Sightings:
    """One row for each edge in each view; from `slopes` on, a column for each stretch. Lengths are in pixels."""

    views: Array
    numbers: Array
    outline: Array
    metres_per_pixel: Array
    blur: Array
    crowding: Array
    """How far the edge may be drawn off by its neighbour, across a face that is seen almost edge-on."""
    slopes: Array
    gaps: Array
    """How far across from where the box puts it the stretch was seen."""
    strength: Array
    """Zero where it was not seen."""
    oddness: Array
    """How much its width differs from the usual one, as when print runs close beside it."""
    hidden: Array


def sight(images: list[EdgeImage], box: Array, reach_px: float, cover: Array | None = None) -> Sightings:
    """The likeliest edge within `reach_px` of each stretch, unless the convex body `cover` hides it."""
    parts = [_sight(number, image, box, reach_px, cover) for number, image in enumerate(images)]
    return Sightings(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Sightings)))


def _sight(number: int, image: EdgeImage, box: Array, reach_px: float, cover: Array | None) -> Sightings:
    steps = round((reach_px + _FLANK_PX) / _STEP_PX) + 2
    offsets = np.arange(-steps, steps + 1) * _STEP_PX
    edges, scale = image.edges_of(cuboid_of(box)), image.metres_per_pixel
    slopes = edges.slopes(MIDDLES) / scale
    profiles = image.profiles(edges, offsets, slopes[..., RIGID:] @ box[RIGID:BLOOM])

    new, places = profiles.new[..., 1:-1] * profiles.peaks(), offsets[2:-2]
    merit = (new > _WEAKEST_EDGE) * new**0.3 * (np.exp(-np.square(places / reach_px)) * (np.abs(places) <= reach_px))
    best = merit.argmax(axis=-1)[..., None]
    left, middle, right = np.moveaxis(np.take_along_axis(profiles.strength, best + np.arange(3), -1), -1, 0)
    bend = np.maximum(2 * middle - left - right, 1e-6)
    gaps = places[best[..., 0]] + _STEP_PX * ((right - left) / (2 * bend)).clip(-1, 1)
    hidden = np.zeros(gaps.shape, bool)
    if cover is not None:
        outline = cv2.convexHull(image.project(cover))
        hidden.flat[:] = [
            cv2.pointPolygonTest(outline, at, True) > -1.5 for at in profiles.pixels[:, steps - 1].tolist()
        ]
    strength = np.take_along_axis(new, best, -1)[..., 0] * (merit.max(axis=-1) > 0) * ~hidden

    faded = (profiles.strength < middle[..., None] / 2) & (np.arange(len(offsets) - 2) > best + 1)
    end = faded.argmax(axis=-1)[..., None]
    above, below = np.moveaxis(np.take_along_axis(profiles.strength, end + np.array([-1, 0]), -1), -1, 0)
    flank = offsets[end[..., 0]] + _STEP_PX * (above - middle / 2) / np.maximum(above - below, 1e-6) - gaps
    flank[~faded.any(axis=-1)] = 2 * _FLANK_PX
    clear = strength > 2 * _WEAKEST_EDGE
    blur = _typical(_STEP_PX * np.sqrt(middle[clear] / bend[clear]))
    bloom = -max(blur**2 - _SHARPEST_PX**2, 0) * np.take_along_axis(profiles.rise, best + 1, -1)
    clearance, each = edges.clearance / scale, np.ones(len(gaps))
    return Sightings(
        number * each,
        edges.numbers,
        edges.outline,
        scale * each,
        blur * each,
        clearance * np.exp(-np.square(0.4 * clearance / blur)),
        np.concatenate([slopes, bloom], axis=-1),
        gaps - box[BLOOM] * bloom[..., 0],
        strength,
        np.minimum(np.abs(flank - _typical(flank[clear])), 1.5),
        hidden,
    )


def _typical(widths: Array) -> float:
    """A little under the median, since neighbours only widen an edge."""
    return float(np.sort(widths)[2 * len(widths) // 5]) if len(widths) else 1
