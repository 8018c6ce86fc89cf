"""Finds the edges near those of a box, to a fraction of a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import BLOOM, RIGID, cuboid_of
from pickcell.perception.sizing.profiles import MIDDLES, Profiles, edges_of, pick

_STEP_PX = 0.5
_FLANK_PX = 2
_WEAKEST_EDGE = 1.5
_SHARPEST_PX = 0.8
_STRENGTH_POWER = 0.3
"""A strong edge counts only a little more than a near one."""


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
    """How the gap changes with each parameter of the box, and then with each view's slide in x and y."""
    gaps: Array
    """How far across from where the box puts it the stretch was seen."""
    strength: Array
    """Zero where it was not seen."""
    oddness: Array
    """How much its width differs from the usual one, as when print runs close beside it."""
    hidden: Array


def sight(images: list[EdgeImage], box: Array, reach_px: float, cover: Array | None = None) -> Sightings:
    """The likeliest edge within `reach_px` of each stretch, unless the convex body `cover` hides it."""
    steps = round((reach_px + _FLANK_PX) / _STEP_PX) + 2
    offsets = np.arange(-steps, steps + 1) * _STEP_PX
    edges, scales = edges_of(images, cuboid_of(box))
    slopes = edges.slopes(MIDDLES) / scales[:, None, None]
    profiles = Profiles(images, edges, offsets, slopes[..., RIGID:] @ box[RIGID:BLOOM])

    peaks, places = profiles.peaks(), offsets[2:-2]
    nearness = (np.exp(-np.square(places / reach_px)) * (np.abs(places) <= reach_px)) ** (1 / _STRENGTH_POWER)
    best = (merit := (peaks > _WEAKEST_EDGE) * peaks * nearness.astype(np.float32)).argmax(axis=-1)
    left, middle, right = (pick(profiles.strength, best + step) for step in range(3))
    bend = np.maximum(2 * middle - left - right, 1e-6)
    gaps = places[best] + _STEP_PX * ((right - left) / (2 * bend)).clip(-1, 1)
    hidden = np.zeros(gaps.shape, bool)
    if cover is not None:
        for view, image in enumerate(images):
            outline, middles = cv2.convexHull(image.project(cover)), profiles.pixels(view)[:, steps - 1].tolist()
            hidden[profiles.rows[view]].flat[:] = [cv2.pointPolygonTest(outline, at, True) > -1.5 for at in middles]
    strength = pick(peaks, best) * (pick(merit, best) > 0) * ~hidden

    faded = (profiles.strength < middle[..., None] / 2) & (np.arange(len(offsets) - 2) > best[..., None] + 1)
    end = faded.argmax(axis=-1)
    above, below = pick(profiles.strength, end - 1), pick(profiles.strength, end)
    flank = offsets[end] + _STEP_PX * (above - middle / 2) / np.maximum(above - below, 1e-6) - gaps
    flank[end == 0] = 2 * _FLANK_PX
    clear, widths = strength > 2 * _WEAKEST_EDGE, _STEP_PX * np.sqrt(middle / bend)
    blur, usual_flank = (
        np.array([_typical(values[rows][clear[rows]]) for rows in profiles.rows])[edges.views]
        for values in (widths, flank)
    )
    bloom = -np.maximum(blur**2 - _SHARPEST_PX**2, 0)[:, None] * profiles.rise(best + 1)
    clearance = edges.clearance / scales
    slides = np.zeros((*gaps.shape, len(images), 2))
    slides[np.arange(len(gaps)), :, edges.views] = profiles.directions / np.square(profiles.directions).sum(
        axis=2, keepdims=True
    )
    return Sightings(
        edges.views,
        edges.numbers,
        edges.outline,
        scales,
        blur,
        clearance * np.exp(-np.square(0.4 * clearance / blur)),
        np.concatenate([slopes, bloom[..., None], slides.reshape(*gaps.shape, -1)], axis=-1),
        gaps - box[BLOOM] * bloom,
        strength,
        np.minimum(np.abs(flank - usual_flank[:, None]), 1.5),
        hidden,
    )


def _typical(widths: Array) -> float:
    """A little under the median, since neighbours only widen an edge."""
    return float(np.sort(widths)[2 * len(widths) // 5]) if len(widths) else 1
