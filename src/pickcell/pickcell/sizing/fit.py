"""Fits one box, perhaps a worn one, to the edges in all views, to a fraction of a pixel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.detection.change import CHANGED
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.guesses import guesses
from pickcell.sizing.model import BLOOM, EDGES, PARAMETERS, RIGID, cuboid_of
from pickcell.sizing.search import search
from pickcell.sizing.sightings import Sightings, sight
from pickcell.sizing.silhouette import silhouette

_CONVINCING, _HOPELESS, _AS_GOOD = 0.9, 0.6, 0.03
_REACHES_PX = (3.5, 2.5, 2)
_AGREES_PX = 0.8
_USUAL_WEAR_M = np.array([0.0028, 0.0005, 0.0005, 0.0005])
_LEAST_SIGMA_M = 0.00015
_DOUBT_OF_WEAR = 2
"""In log-odds. Wear also soaks up what else the model lacks."""
_WORN_START = np.array([0, 0, 0, 0.002, 0.002, 0.001, 0.003, 0, 0, 0, 0])
_GROWTH = np.array([0, 0, 0, 0.006, 0.006, 0.002, 0.001, 0, 0, 0, 0])
_UNSEEN_BULGE_M = 0.00055
_WEAR_SIGMA_M = {True: [0.0016, 0.0007, 0.0007, 0.0007], False: [1e-6] * 4}
_PRIOR = {worn: np.array([0.05] * RIGID + wear + [0.5]) ** -2.0 for worn, wear in _WEAR_SIGMA_M.items()}


@dataclass(frozen=True)
class Fit:
    box: Array
    sigma: Array
    """Standard deviations of length, width and height."""
    seen: Sightings
    agrees: Array
    """Whether each stretch was seen where the box puts it."""

    def support(self, rows: Array | slice = slice(None)) -> float:
        return float(self.agrees[rows].sum() / max(1, np.count_nonzero(~self.seen.hidden[rows])))

    def least_support(self) -> float:
        """In the view that agrees least."""
        return min(self.support(self.seen.views == view) for view in np.unique(self.seen.views))


def best_fit(images: list[EdgeImage], yaws: list[float]) -> Fit | None:
    fits, tried = [], list[Array]()
    changed = [(image.view.change == CHANGED).astype(np.uint8) for image in images]
    for guess in guesses(images, yaws):
        box = search(images, guess, changed)
        if not any(_alike(box, other) for other in tried):
            tried.append(box)
            fits.append(refine(images, box + _WORN_START))
            if fits[-1].support() > _CONVINCING:
                break
    if not fits:
        return None
    best = max(fits, key=Fit.support)
    beyond = [silhouette(images, image, [cuboid_of(best.box).corners()]) for image in images]
    if best.support() > _CONVINCING and not _covers_much(images, beyond):
        return best
    # A fit mends the yaw, after which the search sees more, and print close inside a faint outline can hold it back.
    rivals = [best, refine(images, search(images, best.box, list(map(np.maximum, changed, beyond))) + _WORN_START)]
    if (best := max(rivals, key=Fit.support)).support() > _HOPELESS:
        rivals.append(refine(images, best.box + _GROWTH))
    least = max(fit.support() for fit in rivals) - _AS_GOOD
    rivals = [fit for fit in rivals if fit.support() >= least]
    sizes = np.array([fit.box[3:RIGID] for fit in rivals])
    return replace(rivals[-1], sigma=np.hypot(rivals[-1].sigma, np.ptp(sizes, axis=0) / 2))


def refine(images: list[EdgeImage], box: Array, cover: Array | None = None) -> Fit:
    """Edges behind the convex body with the corners `cover` are not looked for."""
    for reach in _REACHES_PX:
        seen, change = sight(images, box, reach, cover), np.zeros(PARAMETERS)
        rounding = np.square(max(box[RIGID], 0.002) * np.where(seen.outline, 0.06, 0.15) / seen.metres_per_pixel)
        for tolerance in (0.6 * reach, 0.4 * reach, 0.35 * reach):
            weights, shift = _errors(seen, seen.gaps - seen.slopes @ change, tolerance)
            normal = _normal(seen, weights, shift + rounding)
            change = np.linalg.solve(*_with_prior(normal[0], box, worn=True)[:2])
        start, box = box, box + change
        box[3:7] = np.maximum(box[3:7], [0.002] * 3 + [0])
    agrees = (seen.strength > 0) & (np.abs(seen.gaps - seen.slopes @ change) < _AGREES_PX + seen.crowding[:, None])

    # Slight wear and none are hard to tell apart, so each counts by how well it explains the edges.
    change, variance, evidence = _solve(*normal, start, worn=True)
    rigid, rigid_variance, rigid_evidence = _solve(*_normal(seen, weights, shift), start, worn=False)
    worn = (1 + np.tanh((evidence - rigid_evidence - _DOUBT_OF_WEAR) / 2)) / 2
    variance = 2.3 * variance + _UNSEEN_BULGE_M**2
    variance = worn * variance + (1 - worn) * rigid_variance + worn * (1 - worn) * np.square(change - rigid)
    box = start + worn * change + (1 - worn) * rigid
    box[3:7] = np.maximum(box[3:7], [0.002] * 3 + [0])
    return Fit(box, np.sqrt(variance[3:RIGID] + _LEAST_SIGMA_M**2), seen, agrees)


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
    rows = rows.reshape(-1, PARAMETERS + 1)
    return (rows.T * weights.ravel()) @ rows - (sums.T * (shift / shared)) @ sums, shared


def _with_prior(normal: Array, box: Array, *, worn: bool) -> tuple[Array, Array, float]:
    """The information, the pull, and the misfit of no change."""
    expected = np.concatenate([np.zeros(RIGID), worn * _USUAL_WEAR_M - box[RIGID:BLOOM], 0.5 - box[BLOOM:]])
    pull = _PRIOR[worn] * expected
    return normal[:-1, :-1] + np.diag(_PRIOR[worn]), normal[:-1, -1] + pull, normal[-1, -1] + pull @ expected


def _solve(normal: Array, shared: Array, box: Array, *, worn: bool) -> tuple[Array, Array, float]:
    """The change of the box, its variance, and the log-likelihood of the sightings."""
    information, pull, misfit = _with_prior(normal, box, worn=worn)
    covariance = np.linalg.inv(information)
    change = covariance @ pull
    complexity = np.linalg.slogdet(information)[1] - np.log(_PRIOR[worn]).sum() + np.log(shared).sum()
    return change, covariance.diagonal(), -float(misfit - pull @ change + complexity) / 2


def _covers_much(images: list[EdgeImage], masks: list[Array]) -> bool:
    return any(
        cv2.countNonZero(mask) * image.metres_per_change_pixel**2 > 0.0003
        for image, mask in zip(images, masks, strict=True)
    )


def _alike(a: Array, b: Array) -> bool:
    distances = np.linalg.norm(cuboid_of(a).corners()[:, None] - cuboid_of(b).corners(), axis=-1)
    return bool(distances.min(axis=1).max() < 0.002)
