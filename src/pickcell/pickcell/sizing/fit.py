"""Fits one box to the edges in all views."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from pickcell.arrays import Array
from pickcell.sizing.edges import STRETCHES, EdgeImage, Sightings
from pickcell.sizing.model import linearise, place, pushed_out

_SCHEDULES_PX = ((3, 2, 1.5, 1.5), (10, 7, 5, 3, 2, 1.5, 1.5))
"""How far each round searches. A long reach mends a poor guess, but can stray from a good one to a printed frame."""
_CONVINCING_SCORE, _DOUBTFUL_SCORE = 0.93, 0.8
_FEWEST_STRETCHES = 14 * STRETCHES
_RIVAL_REACH_PX = 8
_AGREES_PX = 0.8
_EDGE_BIAS_PX = 0.15
"""Blur, gamma and close neighbours shift an edge along its whole length, which no scatter reveals."""


@dataclass(frozen=True)
class Fit:
    box: Array
    sigma: Array
    """Standard deviations of length, width and height."""
    outline_support: list[Array]
    """For each view, the share of each edge of the outline that was seen where the box puts it."""
    score: float


def best_fit(images: list[EdgeImage], guesses: list[Array]) -> Fit:
    fits = []
    for reaches, guess in product(_SCHEDULES_PX, guesses):
        fits.append(_refine(images, guess, reaches))
        if fits[-1].score > _CONVINCING_SCORE:
            break
    best = max(fits, key=lambda fit: fit.score)
    if best.score < _DOUBTFUL_SCORE:
        # Print inside a faint outline can hold one face back.
        fits += [_refine(images, box, _SCHEDULES_PX[-1]) for box in pushed_out(best.box, 0.02)]
    return max(fits, key=lambda fit: fit.score)


def contradicted(image: EdgeImage, box: Array) -> bool:
    """Whether an edge of the outline is not where the box puts it, while the view shows one nearby."""
    sightings = (image.search(box, reach) for reach in (1.5, _RIVAL_REACH_PX))
    there, nearby = (seen.found[seen.outline].reshape(-1, STRETCHES).mean(axis=1) for seen in sightings)
    return bool(((there < 0.45) & (nearby - there > 0.45)).any())


def _refine(images: list[EdgeImage], box: Array, reaches: tuple[float, ...]) -> Fit:
    for reach in reaches:
        sightings = [image.search(box, reach) for image in images]
        found = np.concatenate([seen.found for seen in sightings])
        for tolerance in (0.6 * reach, 0.35 * reach, 0.25 * reach):
            gaps, slopes = linearise(partial(_gaps, images, sightings), box)
            weighted = slopes.T * found / (1 + (gaps / tolerance) ** 2) ** 2
            box = box - np.linalg.solve(weighted @ slopes + 100 * np.eye(6), weighted @ gaps)
            box[3:] = np.maximum(box[3:], 0.002)

    gaps = _gaps(images, sightings, box)
    agrees = found & (np.abs(gaps) < _AGREES_PX)
    scatter = np.square(gaps[agrees]).sum() / max(1, agrees.sum())
    # The stretches of one edge err together, so they count as one measurement.
    information = slopes[agrees].T @ slopes[agrees] / STRETCHES / (scatter + _EDGE_BIAS_PX**2)
    variance = np.linalg.inv(information + np.eye(6)).diagonal()[3:]
    bias = 1.5 * _EDGE_BIAS_PX * np.mean([image.metres_per_pixel for image in images])
    by_view = np.split(agrees, np.cumsum([len(seen.found) for seen in sightings])[:-1])
    support = [
        view[seen.outline].reshape(-1, STRETCHES).mean(axis=1) for view, seen in zip(by_view, sightings, strict=True)
    ]
    return Fit(
        box,
        np.sqrt(variance + bias**2),
        support,
        float(np.sum(found / (1 + (gaps / 0.4) ** 2)) / max(len(found), _FEWEST_STRETCHES)),
    )


def _gaps(images: list[EdgeImage], sightings: list[Sightings], boxes: Array) -> Array:
    """How many pixels each stretch lies from where it was seen."""
    gaps = [
        ((image.project(place(boxes, seen.points)) - seen.targets) * seen.normals).sum(axis=-1)
        for image, seen in zip(images, sightings, strict=True)
    ]
    return np.concatenate(gaps, axis=-1)
