"""The smallest upright box around an item that is no box."""

from dataclasses import replace

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.relief import top_height
from pickcell.perception.sizing.boxes import check_single, lid_of
from pickcell.perception.sizing.causes import no_box_fits, past_the_edge
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.enclosure import Tangents, smallest_rectangle
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import cuboid_of
from pickcell.perception.sizing.solid import Solid, fit_solid

_SOFT = ("polybag", "envelope")
"""The classes that are pillows: they have no flat top, and a box on their pinched rims would be too small."""
_NEAR_M, _NEAR_SHARE = 0.008, 0.02
"""The outlines confirm a fitted box if each side agrees within this length plus this share of the side."""
_CUT_OFF = 0.005
_MOST_SLACK_M, _MOST_SLACK_PX = 0.009, 6
"""An outline may stand off the hull by the greater of these, the second in pixels of its mask."""
_LARGEST_SIGMA_M = 0.009
_LEAST_SIGMA_M = 0.0015
_SWEPT_HEIGHTS = 24
_CUP_GIVE_M = 0.004
"""A cup seals on a surface that falls away by this much."""
_SOLID_LIKE_M = 0.0035
"""An item whose outlines are further from the solid, such as a drill, has no known surface for a cup."""
_BELOW_THE_TOP_M = 0.003
_ALONG_A_SIDE = 0.03
"""A tangent runs along a side if its cosine with it is within this of the best tangent's."""
_SHARE_OF_SOLID_SIGMA = 0.7
"""The solid's priors are wide, so as not to bias it, and its own sigma is wider than its errors."""


def measure_irregular(images: list[EdgeImage], label: str | None, fit: Fit | None = None) -> Measurement:
    """`label` is the detector's class of the item, and `fit` a box that has too few of its edges to stand alone."""
    for image in images:
        if image.view.maps.share_on_border(image.camera.width, image.camera.height) > _CUT_OFF:
            raise past_the_edge(image)
    pillow = label in _SOFT
    tangents = Tangents.of(images)
    hull = _agreed_hull(images, tangents)
    around = Cuboid(*smallest_rectangle(hull), float(hull[:, 2].max()))
    solid = fit_solid(tangents, around, pillow=pillow)
    lowest = _least_height(tangents, hull)
    height = float(np.clip(solid.shape.height, lowest, around.height))
    # Print gives the height of the patch that carries it, which need not be the highest.
    printed = _height_by_print(images, lowest, around.height)
    if printed is not None and printed > height - _BELOW_THE_TOP_M - 2 * solid.sigma[2]:
        solid, height = fit_solid(tangents, around, pillow=pillow, height=printed), max(printed, lowest)
    box = _around_contacts(tangents, hull, solid, height)
    longer_side_first = [0, 1, 2] if box.length >= box.width else [1, 0, 2]
    box = box.canonical()
    if fit and solid.is_boxy and _is_near(box, fitted := cuboid_of(fit.box).canonical()):
        check_single(fit, lid_of(fit))
        box = _between(box, fitted)
    elif label == "carton" and (solid.is_boxy or solid.misfit_m > _SOLID_LIKE_M):
        raise no_box_fits(images, box)
    pixel_m = max(image.metres_per_mask_pixel for image in images)
    sigma = np.hypot(
        np.linalg.norm([_LEAST_SIGMA_M, pixel_m, 0.7 * solid.misfit_m]), _SHARE_OF_SOLID_SIGMA * solid.sigma
    )
    sigma = sigma[longer_side_first]
    if sigma.max() > _LARGEST_SIGMA_M:
        raise RefusalError(Reason.WEAK_GEOMETRY, "the cameras' outlines leave the item's shape too uncertain")
    return Measurement(box, tuple(sigma.tolist()), irregular=True, cup_diameter=_cup_diameter(solid))


def _around_contacts(tangents: Tangents, hull: Array, solid: Solid, height: float) -> Cuboid:
    """A contact's place along its line of sight is a guess, so each side goes by the tangents that run along it."""
    contacts, normals = tangents.contacts(solid.furthest(tangents.normals), hull)
    yaw = solid.shape.yaw if solid.misfit_m < _SOLID_LIKE_M else smallest_rectangle(contacts)[2]
    axes = Cuboid(0, 0, yaw, 0, 0, 0).rotation[:, :2]
    outward = np.hstack([axes, -axes])
    facing = normals @ outward
    along_side = facing > facing.max(axis=0) - _ALONG_A_SIDE
    right, far, left, near = np.nanmedian(np.where(along_side, contacts @ outward, np.nan), axis=0)
    x, y, _ = axes @ ((right - left) / 2, (far - near) / 2)
    return Cuboid(x, y, yaw, right + left, far + near, height)


def _is_near(by_outlines: Cuboid, by_edges: Cuboid) -> bool:
    return bool((np.abs(by_outlines.size - by_edges.size) < _NEAR_M + _NEAR_SHARE * by_edges.size).all())


def _between(by_outlines: Cuboid, by_edges: Cuboid) -> Cuboid:
    """Outlines make a box a little too large, and the edges of a soft one a little too small."""
    length, width, height = ((by_outlines.size + 2 * by_edges.size) / 3).tolist()
    return replace(by_edges, length=length, width=width, height=height)


def _agreed_hull(images: list[EdgeImage], tangents: Tangents) -> Array:
    hull = tangents.hull()
    if hull is None or (tangents.slack(hull) > np.maximum(_MOST_SLACK_M, _MOST_SLACK_PX * tangents.pixel_m)).any():
        raise RefusalError(Reason.VIEWS_DISAGREE, "the item's outlines in the views do not fit together")
    return hull


def _least_height(tangents: Tangents, hull: Array) -> float:
    """The item touches each plane somewhere, so it is at least as high as that facet's lowest corner."""
    gaps = -tangents.normals @ hull.T
    touching = gaps <= gaps.min(axis=1, keepdims=True) + tangents.pixel_m[:, None]
    return float(np.where(touching, hull[:, 2], np.inf).min(axis=1).max())


def _height_by_print(images: list[EdgeImage], lowest: float, highest: float) -> float | None:
    cameras = {image.view.name: image.camera for image in images}
    heights = np.linspace(lowest - 0.008, highest + 0.004, _SWEPT_HEIGHTS)
    return top_height(cameras, [image.view for image in images], heights)


def _cup_diameter(solid: Solid) -> float:
    return solid.width_at(_CUP_GIVE_M) if solid.misfit_m < _SOLID_LIKE_M else 0
