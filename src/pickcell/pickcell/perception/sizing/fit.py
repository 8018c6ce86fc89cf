"""Fits one box, perhaps a worn one, to the edges in all views, to a fraction of a pixel."""

from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import EDGES, PARAMETERS, RIGID
from pickcell.perception.sizing.sightings import Sightings, sight

_HOPELESS, _LEAST_SUPPORT, _LEAST_SUPPORT_IN_A_VIEW = 0.55, 0.75, 0.5
"""Shares of the edges' stretches that agree with the box."""
_HELD, _LOOSE = 1e4, 0.02
"""The prior's information on a view's slide, in pixels. One view at most is loose, so that the others fix the box."""
_REACHES_PX = (3.5, 2.5, 2)
_AGREES_PX, _AGREES_M = 0.8, 0.0008
"""A stretch agrees with the box within the greater of these. No real edge is straighter."""
_USUAL_WEAR_M = np.array([0.0028, 0.0005, 0.0005, 0.0005])
_LEAST_SIGMA_M = 0.00015
_DOUBT_OF_WEAR = 2
"""In log-odds. Wear also soaks up what else the model lacks."""
_UNSEEN_BULGE_M = 0.00055
_WEAR_SIGMA_M = {True: [0.0016, 0.0007, 0.0007, 0.0007], False: [1e-6] * 4}
_PRIOR = {worn: np.array([0.05] * RIGID + wear + [0.5]) ** -2.0 for worn, wear in _WEAR_SIGMA_M.items()}


@dataclass(frozen=True)
class Fit:
    images: list[EdgeImage]
    """As they were slid to fit."""
    box: Array
    sigma: Array
    """Standard deviations of length, width and height."""
    seen: Sightings
    agrees: Array
    """Whether each stretch was seen where the box puts it."""
    drift: Array
    """For each view, the further slide that would explain the edges best. All but one are zero."""

    @property
    def metres_per_pixel(self) -> float:
        return float(np.mean([image.metres_per_pixel for image in self.images]))

    def support(self, rows: Array | slice = slice(None)) -> float:
        return float(self.agrees[rows].sum() / max(1, np.count_nonzero(~self.seen.hidden[rows])))

    def is_sound(self) -> bool:
        """Enough of the box is seen for a lifted flap to account for the rest."""
        return self.support() >= _HOPELESS

    def is_convincing(self) -> bool:
        """No bottle, bag or pair of boxes has this many edges where one box would."""
        return bool(self.support() >= _LEAST_SUPPORT and self.support_by_view().min() >= _LEAST_SUPPORT_IN_A_VIEW)

    def support_by_view(self) -> Array:
        return np.array([self.support(self.seen.views == view) for view in range(len(self.images))])


def refine(images: list[EdgeImage], box: Array, cover: Array | None = None, loose: int | None = None) -> Fit:
    """Edges behind the convex body with the corners `cover` are not looked for. The view `loose` may slide."""
    stiffness = _stiffness(len(images), loose)
    for reach in _REACHES_PX:
        seen, change = sight(images, box, reach, cover), np.zeros(PARAMETERS + 2 * len(images))
        start = np.append(box, np.zeros(2 * len(images)))
        rounding = np.square(max(box[RIGID], 0.002) * np.where(seen.outline, 0.06, 0.15) / seen.metres_per_pixel)
        for tolerance in (0.6 * reach, 0.4 * reach, 0.35 * reach):
            weights, shift = _errors(seen, seen.gaps - seen.slopes @ change, tolerance)
            normal = _normal(seen, weights, shift + rounding)
            change = np.linalg.solve(*_with_prior(normal[0], start, stiffness, worn=True)[:2])
        box = box + change[:PARAMETERS]
        box[3:7] = np.maximum(box[3:7], [0.002] * 3 + [0])
        images = [image.slid(slide) for image, slide in zip(images, change[PARAMETERS:].reshape(-1, 2), strict=True)]
    near = np.maximum(_AGREES_PX, _AGREES_M / seen.metres_per_pixel) + seen.crowding
    agrees = (seen.strength > 0) & (np.abs(seen.gaps - seen.slopes @ change) < near[:, None])

    # Slight wear and none are hard to tell apart, so each counts by how well it explains the edges.
    change, variance, evidence = _solve(*_normal(seen, weights, shift + rounding), start, stiffness, worn=True)
    rigid, rigid_variance, rigid_evidence = _solve(*_normal(seen, weights, shift), start, stiffness, worn=False)
    worn = (1 + np.tanh((evidence - rigid_evidence - _DOUBT_OF_WEAR) / 2)) / 2
    variance = 2.3 * variance + _UNSEEN_BULGE_M**2
    variance = worn * variance + (1 - worn) * rigid_variance + worn * (1 - worn) * np.square(change - rigid)
    box = (start + worn * change + (1 - worn) * rigid)[:PARAMETERS]
    box[3:7] = np.maximum(box[3:7], [0.002] * 3 + [0])
    # The size is no surer than the calibration: it would be another if a camera had turned as the edges suggest.
    drifted = _with_one_loose(normal[0], start, len(images))
    variance = variance[3:RIGID] + np.square(0.5 * (drifted - change)[3:RIGID]) + _LEAST_SIGMA_M**2
    return Fit(images, box, np.sqrt(variance), seen, agrees, (drifted - change)[PARAMETERS:].reshape(-1, 2))


def _stiffness(views: int, loose: int | None) -> Array:
    return np.where(np.arange(views) == loose, _LOOSE, _HELD).repeat(2)


def _with_one_loose(normal: Array, start: Array, views: int) -> Array:
    """The change of the parameters if the view that gains most by it may slide."""
    problems = [_with_prior(normal, start, _stiffness(views, loose), worn=True) for loose in range(views)]
    changes = [np.linalg.solve(information, pull) for information, pull, _ in problems]
    return changes[int(np.argmax([pull @ change for (_, pull, _), change in zip(problems, changes, strict=True)]))]


def _errors(seen: Sightings, gaps: Array, tolerance: float) -> tuple[Array, Array]:
    """Each stretch's weight, and the variance of what shifts each edge along its whole length.

    That is large for an edge that is soft, faint, wider than the others, near another, or out of line with the rest.
    """
    # Print lies only inside the outline, and shadows only beside its foot, so an edge further out counts for more.
    gaps = gaps * np.where((seen.outline & (EDGES[seen.numbers, 2] >= 0))[:, None] & (gaps > 0), 0.6, 1)
    trust = (seen.strength > 0) / (1 + np.square(gaps / tolerance)) ** 2
    strength, oddness, gap = (np.array([seen.strength, seen.oddness, gaps]) * trust).sum(axis=2) / (trust.sum(1) + 1e-6)
    causes = (0.07 * seen.blur, 1.2 * seen.blur / (strength + 0.1), 0.8 * oddness, 1.2 * seen.crowding, 0.8 * gap)
    return trust / (0.06**2 + np.square(0.8 * seen.blur[:, None] / (seen.strength + 0.1))), np.square(causes).sum(
        axis=0
    )


def _normal(seen: Sightings, weights: Array, shift: Array) -> tuple[Array, Array]:
    """The normal equations, with the gaps as their last column, and by how much each edge's shift widens its errors."""
    rows = np.concatenate([seen.slopes, seen.gaps[..., None]], axis=-1)
    sums, shared = (weights[:, None] @ rows)[:, 0], 1 + shift * weights.sum(axis=1)
    rows = rows.reshape(-1, rows.shape[-1])
    return (rows.T * weights.ravel()) @ rows - (sums.T * (shift / shared)) @ sums, shared


def _with_prior(normal: Array, start: Array, stiffness: Array, *, worn: bool) -> tuple[Array, Array, float]:
    """The information, the pull, and the misfit of no change. `stiffness` is the prior's information on the slides."""
    prior = np.append(_PRIOR[worn], stiffness)
    expected = np.concatenate([start[:RIGID], worn * _USUAL_WEAR_M, [0.5], 0 * stiffness]) - start
    pull = prior * expected
    return normal[:-1, :-1] + np.diag(prior), normal[:-1, -1] + pull, normal[-1, -1] + pull @ expected


def _solve(normal: Array, shared: Array, start: Array, stiffness: Array, *, worn: bool) -> tuple[Array, Array, float]:
    """The change of the parameters, its variance, and the log-likelihood of the sightings."""
    information, pull, misfit = _with_prior(normal, start, stiffness, worn=worn)
    covariance = np.linalg.inv(information)
    change = covariance @ pull
    complexity = np.linalg.slogdet(information)[1] - np.log(_PRIOR[worn]).sum() + np.log(shared).sum()
    return change, covariance.diagonal(), -float(misfit - pull @ change + complexity) / 2
