"""Tests for the reasons not to trust a fitted box. Each gives its refusal, or None."""

from itertools import product

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import EDGES, Edges, cuboid_of
from pickcell.perception.sizing.profiles import Profiles, edges_of

_SIDE_SUPPORT, _RIVAL_SUPPORT, _BEYOND_DOUBT = 0.5, 0.7, 0.94
_ENOUGH_VIEWS = 3
_RIVAL_MOVES_M, _RIVAL_REACH_PX = np.arange(4, 22) / 1000, 14
_LEAST_LINE, _SAME_LINE_PX = 2, 2
_PERHAPS_ITEM = 0.1
_TELLING = 0.2
"""An edge says where a side is if it moves, as its camera sees it, by this share of the side's move."""
_LEVEL = 0.05
"""The sine of the angle below which a camera is level with a box's top."""
_SIDES = tuple(product((0, 1), (-1, 1)))
_UNCONFIRMED = "only one camera fixes a side of the box, and it sees two lines there: tilt the side cameras down"


def past_the_edge(image: EdgeImage) -> RefusalError:
    return RefusalError(Reason.OUT_OF_VIEW, f"the item reaches past the edge of the {image.view.name} view")


def no_box_fits(images: list[EdgeImage], box: Cuboid) -> RefusalError:
    """For a carton. If one camera at most sees its top, the rig is the likelier cause."""
    top = box.centre * (1, 1, 2)
    rises = [(image.camera.position - top)[2] / np.linalg.norm(image.camera.position - top) for image in images]
    if sum(rise > _LEVEL for rise in rises) < 2:
        return RefusalError(Reason.WEAK_GEOMETRY, "no box fits the carton: tilt the side cameras down to see its top")
    return RefusalError(Reason.NOT_A_BOX, "the item looks like a carton, but no single box fits it: is it open?")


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
    if any(fit.support(EDGES[fit.seen.numbers, axis] == sign) < _SIDE_SUPPORT for axis, sign in _SIDES):
        return doubt
    if fit.support() >= _BEYOND_DOUBT:
        return None
    edges, scales = edges_of(fit.images, cuboid_of(fit.box))
    lines = _lines_across(fit, edges)
    for axis, sign in _SIDES:
        rows = np.flatnonzero(edges.outline & (EDGES[edges.numbers, axis] == sign))
        if _has_rival(lines[rows], np.abs(edges.across[rows, axis]) / scales[rows], _RIVAL_MOVES_M, least_edges=2):
            return doubt
    return None


def unconfirmed_side(fit: Fit) -> RefusalError | None:
    """With level side cameras, one edge alone fixes a side. Any other line near it may be the true one."""
    edges, scales = edges_of(fit.images, cuboid_of(fit.box))
    for axis, sign in _SIDES:
        sensitivity = np.abs(edges.across[:, axis])
        rows = np.flatnonzero((EDGES[edges.numbers, axis] == sign) & (sensitivity > _TELLING))
        if len(np.unique(edges.views[rows])) > 1 or len(rows) > 2:
            continue
        moves = np.concatenate([-_RIVAL_MOVES_M, _RIVAL_MOVES_M])
        if _has_rival(_lines_across(fit, edges)[rows], sensitivity[rows] / scales[rows], moves, least_edges=1):
            return RefusalError(Reason.WEAK_GEOMETRY, _UNCONFIRMED)
    return None


def _lines_across(fit: Fit, edges: Edges) -> Array:
    """For each edge and each pixel across it, the share of its length on which there is a line.

    A line counts only if the pixel inside it may show the item.
    """
    offsets = np.arange(-_RIVAL_REACH_PX - 2, _RIVAL_REACH_PX + 3.0)
    profiles = Profiles(fit.images, edges, offsets)
    chances = np.concatenate([image.item_at(profiles.pixels(view)) for view, image in enumerate(fit.images)])
    inside = chances.reshape(profiles.strength.shape)[..., :-2]
    found = (profiles.peaks() > _LEAST_LINE) & (inside >= _PERHAPS_ITEM)
    return (found[..., 1:] | found[..., :-1]).mean(axis=1)


def _has_rival(lines: Array, pixels_per_m: Array, moves_m: Array, least_edges: int) -> bool:
    """Whether the edges of a side would lie on lines too after one of these moves outwards."""
    pixels = np.outer(pixels_per_m, moves_m)
    apart = np.abs(pixels) > _SAME_LINE_PX
    places = np.floor(pixels).astype(int).clip(-_RIVAL_REACH_PX, _RIVAL_REACH_PX - 1) + _RIVAL_REACH_PX
    seen = np.take_along_axis(lines, places, axis=1)
    count = apart.sum(axis=0)
    return bool(((count >= least_edges) & ((seen * apart).sum(axis=0) >= _RIVAL_SUPPORT * count)).any())
