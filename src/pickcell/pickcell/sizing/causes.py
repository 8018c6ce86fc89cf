"""Tests for the reasons not to trust a fitted box. Each gives its refusal, or None."""

from itertools import product

import numpy as np

from pickcell.errors import Reason, RefusalError
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.fit import Fit
from pickcell.sizing.model import EDGES, cuboid_of
from pickcell.sizing.profiles import Profiles, edges_of

_SIDE_SUPPORT, _RIVAL_SUPPORT, _BEYOND_DOUBT = 0.5, 0.7, 0.94
_ENOUGH_VIEWS = 3
_RIVAL_MOVES_M, _RIVAL_REACH_PX = np.arange(4, 22) / 1000, 14


def past_the_edge(image: EdgeImage) -> RefusalError:
    return RefusalError(Reason.OUT_OF_VIEW, f"the item reaches past the edge of the {image.view.name} view")


def missing_outline(fit: Fit) -> RefusalError | None:
    """A moved camera can make a low box look taller, whose top then stands in the air in another view."""
    seen = fit.seen
    missing = seen.outline & (EDGES[seen.numbers, 2] > 0) & (fit.agrees.mean(axis=1) <= 0.25) & ~seen.hidden.any(axis=1)
    lacking = [image for number, image in enumerate(fit.images) if missing[seen.views == number].sum() > 1]
    if lacking and len(fit.images) - len(lacking) < _ENOUGH_VIEWS:
        name = lacking[0].view.name
        return RefusalError(Reason.VIEWS_DISAGREE, f"the {name} view does not show the box's top where the others do")
    return None


def doubtful_side(fit: Fit) -> RefusalError | None:
    """A side with few of its edges in sight, or with as good an outline further out, may have been fitted to print."""
    doubt = RefusalError(Reason.EDGES_UNCLEAR, "a side of the box cannot be told from the print or the shadow near it")
    sides = list(product((0, 1), (-1, 1)))
    if any(fit.support(EDGES[fit.seen.numbers, axis] == sign) < _SIDE_SUPPORT for axis, sign in sides):
        return doubt
    if fit.support() >= _BEYOND_DOUBT:
        return None
    edges, scales = edges_of(fit.images, cuboid_of(fit.box))
    found = Profiles(fit.images, edges, np.arange(-_RIVAL_REACH_PX - 2, _RIVAL_REACH_PX + 3.0)).peaks() > 2
    shares = (found[..., 1:] | found[..., :-1]).mean(axis=1)[:, _RIVAL_REACH_PX - 1 :]
    for axis, sign in sides:
        rows = np.flatnonzero(edges.outline & (EDGES[edges.numbers, axis] == sign))
        pixels = np.outer(np.abs(edges.across[rows, axis]) / scales[rows], _RIVAL_MOVES_M)
        apart, seen = pixels > 1.5, shares[rows[:, None], pixels.round().astype(int).clip(0, _RIVAL_REACH_PX)]
        if ((apart.sum(axis=0) > 1) & ((seen * apart).sum(axis=0) >= _RIVAL_SUPPORT * apart.sum(axis=0))).any():
            return doubt
    return None
