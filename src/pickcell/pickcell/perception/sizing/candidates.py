"""Fits boxes from several starts, with and without a turned camera, and chooses among them."""

from dataclasses import replace

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit, refine
from pickcell.perception.sizing.guesses import best_yaw, guess
from pickcell.perception.sizing.model import PARAMETERS, RIGID
from pickcell.perception.sizing.search import search

_CONVINCING, _CONVINCING_IN_A_VIEW = 0.86, 0.75
"""Shares of the edges that agree with a box. A first fit with this much support ends the search."""
_AS_GOOD = 0.03
"""Fits whose support differs by less are equally good."""
_SOUND = 0.8
"""The least support of a fit in which a camera has turned."""
_GAIN_OF_A_SLIDE, _GAIN_IN_A_VIEW = 0.04, 0.15
"""A camera is taken to have turned only if that adds this much to the support, or to that of the worst view."""
_LEAST_SLIDE_PX = 0.5
"""A smaller shift of a view is within the error of its edges."""
_MUCH_SURER = 0.6
"""A fit is much surer than another if its sigma is under this share of the other's."""
_FAR_LESS_SURE = 3
"""A rival whose sigma is this many times another's has only bent to reach some lines."""
_WORN_START = np.array([0, 0, 0, 0.002, 0.002, 0.001, 0.003, 0, 0, 0, 0])
"""Added to a box, it starts the fit from a slightly larger one with round edges."""
_GROWTH = np.array([0, 0, 0, 0.006, 0.006, 0.002, 0.001, 0, 0, 0, 0])
"""Added to a box, it starts the fit outside any print that runs along the edges."""
_SAME_EDGES_M = 0.0015


def best_fit(images: list[EdgeImage]) -> Fit:
    yaw = best_yaw(images)
    first = refine(images, search(images, guess(images, yaw)[1]) + _WORN_START)
    if first.support() > _CONVINCING and first.support_by_view().min() > _CONVINCING_IN_A_VIEW:
        return _unless_drifted(first, images)
    best = max(first, refine(images, search(images, first.box, wide=True) + _WORN_START), key=Fit.support)
    turned = _with_a_turned_camera(best, images, yaw)
    if _is_worth_a_slide(turned, best):
        best = turned
    if not best.is_sound():
        return best
    # A fit mends the yaw, after which the search sees more, and print close inside a faint outline can hold it back.
    rivals = [first, best, refine(best.images, search(best.images, best.box) + _WORN_START)]
    best = max(rivals, key=Fit.support)
    grown = refine(best.images, best.box + _GROWTH)
    if grown.support() > best.support() or not _has_the_same_edges(grown, best):
        rivals.append(grown)
    least = max(fit.support() for fit in rivals) - _AS_GOOD
    rivals = [fit for fit in rivals if fit.support() >= least]
    surest = min(fit.sigma.max() for fit in rivals)
    rivals = [fit for fit in rivals if fit.sigma.max() <= _FAR_LESS_SURE * surest]
    sizes = np.array([fit.box[3:RIGID] for fit in rivals])
    return replace(rivals[-1], sigma=np.hypot(rivals[-1].sigma, np.ptp(sizes, axis=0) / 2))


def _is_worth_a_slide(turned: Fit, held: Fit) -> bool:
    mends_a_view = turned.support_by_view().min() > held.support_by_view().min() + _GAIN_IN_A_VIEW
    least_gain = 0 if mends_a_view else _GAIN_OF_A_SLIDE
    if held.is_convincing() and held.sigma.max() < _MUCH_SURER * turned.sigma.max():
        least_gain += 2 * _GAIN_OF_A_SLIDE
    return turned.support() > max(held.support() + least_gain, _SOUND)


def _unless_drifted(held: Fit, images: list[EdgeImage]) -> Fit:
    """A slight drift passes for wear. It shows when the fit with that view loose is much surer."""
    slides = np.linalg.norm(held.drift, axis=1)
    if slides.max() < _LEAST_SLIDE_PX:
        return held
    turned = refine(images, _unworn(held.box), loose=int(slides.argmax()))
    surer = turned.sigma.max() < _MUCH_SURER * held.sigma.max()
    return turned if surer and turned.support() >= held.support() else held


def _with_a_turned_camera(held: Fit, images: list[EdgeImage], yaw: float) -> Fit:
    """The best fit in which one view slides. The masks reveal a large turn, and the `held` fit a small one."""
    slid, box = guess(images, yaw, sliding=True)
    by_masks = int(np.argmax([np.abs(one.slide).sum() for one in slid]))
    fits = [refine(slid, search(slid, box) + _WORN_START, loose=by_masks)]
    if held.is_sound():
        suspects = {int(np.abs(held.drift).sum(axis=1).argmax()), int(held.support_by_view().argmin())}
        fits += [refine(images, _unworn(held.box), loose=view) for view in sorted(suspects)]
    most = max(fit.support() for fit in fits)
    return min((fit for fit in fits if fit.support() >= most - _AS_GOOD), key=lambda fit: fit.sigma.max())


def _has_the_same_edges(first: Fit, second: Fit) -> bool:
    """Whether the two differ only in how far their sides bulge, which the edges do not show."""
    tops = [fit.box[3:5] - 2 * fit.box[RIGID + 2] for fit in (first, second)]
    return bool(np.abs([*(tops[0] - tops[1]), first.box[5] - second.box[5]]).max() < _SAME_EDGES_M)


def _unworn(box: Array) -> Array:
    return np.concatenate([box[:RIGID], np.zeros(PARAMETERS - RIGID)])
