"""The smallest upright box around an item that is no box."""

from dataclasses import replace

import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.relief import top_height
from pickcell.errors import Reason, RefusalError
from pickcell.sizing.causes import past_the_edge
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.enclosure import Tangents, smallest_rectangle
from pickcell.sizing.guesses import axis_tangents
from pickcell.sizing.measurement import Measurement
from pickcell.sizing.solid import Solid, fit_solid

SOFT = ("polybag", "envelope")
"""The classes that are pillows: they have no flat top, and a box on their pinched rims would be too small."""
_CUT_OFF = 0.005
_MOST_SLACK_M, _MOST_SLACK_PX = 0.009, 6
"""An outline may stand off the hull by the greater of these, the second in pixels of its mask."""
_LARGEST_SIGMA_M = 0.009
_LEAST_SIGMA_M = 0.0015
_SWEPT_HEIGHTS = 24
_CUP_GIVE_M = 0.004
"""A cup seals on a surface that falls away by this much."""
_SOLID_LIKE_M = 0.0035
"""An item whose outlines are further from the solid, such as a drill, gets the box around where it touches them."""
_BELOW_THE_TOP_M = 0.003
_FACING = 0.8
"""The cosine within which a tangent runs along a side."""
_SHARE_OF_SOLID_SIGMA = 0.7
"""The solid's priors are wide, so as not to bias it, and its own sigma is wider than its errors."""


def measure_irregular(images: list[EdgeImage], label: str | None) -> Measurement:
    """`label` is the detector's class of the item."""
    for image in images:
        if image.view.maps.share_on_border(image.camera.width, image.camera.height) > _CUT_OFF:
            raise past_the_edge(image)
    pillow = label in SOFT
    tangents = Tangents.of(images)
    hull = _agreed_hull(images, tangents)
    around = Cuboid(*smallest_rectangle(hull), float(hull[:, 2].max()))
    solid = fit_solid(tangents, around, pillow=pillow)
    if label == "carton" and (solid.is_boxy or solid.misfit_m > _SOLID_LIKE_M):
        raise RefusalError(Reason.NOT_A_BOX, "the item looks like a carton, but no single box fits it: is it open?")
    lowest = _least_height(tangents, hull)
    height = float(np.clip(solid.shape.height, lowest, around.height))
    # Print gives the height of the patch that carries it, which need not be the highest.
    printed = _height_by_print(images, lowest, around.height)
    if printed is not None and printed > height - _BELOW_THE_TOP_M - 2 * solid.sigma[2]:
        solid, height = fit_solid(tangents, around, pillow=pillow, height=printed), max(printed, lowest)
    box = replace(Cuboid(*solid.shape[:6]), height=height)
    if solid.misfit_m > _SOLID_LIKE_M:
        box = Cuboid(*smallest_rectangle(tangents.contacts(solid.furthest(tangents.normals), hull)), height)
    else:
        box = _to_the_outlines(box, solid, images)
    pixel_m = max(image.metres_per_mask_pixel for image in images)
    sigma = np.hypot(
        np.linalg.norm([_LEAST_SIGMA_M, pixel_m, 0.7 * solid.misfit_m]), _SHARE_OF_SOLID_SIGMA * solid.sigma
    )
    box, sigma = box.canonical(), sigma[[0, 1, 2] if box.length >= box.width else [1, 0, 2]]
    if sigma.max() > _LARGEST_SIGMA_M:
        raise RefusalError(Reason.WEAK_GEOMETRY, "the cameras' outlines leave the item's shape too uncertain")
    return Measurement(box, tuple(sigma.tolist()), irregular=True, cup_diameter=_cup_diameter(solid))


def _to_the_outlines(box: Cuboid, solid: Solid, images: list[EdgeImage]) -> Cuboid:
    """Moves each side of the solid's box by what the tangents along that side leave over.

    Most tangents touch a corner, so a solid with corners of another shape than the item's overshoots its sides.
    """
    normals = [axis_tangents(image.outline_rays() @ box.rotation) for image in images]
    eyes = np.repeat([image.camera.position for image in images], list(map(len, normals)), axis=0)
    local = np.concatenate(normals)
    outward = local @ box.rotation.T
    gaps = (outward * eyes).sum(axis=1) - solid.reach(outward)
    facing = (np.hstack([local[:, :2], -local[:, :2]]) - _FACING).clip(0)
    right, far, left, near = gaps @ facing / (facing.sum(axis=0) + 1e-3)
    x, y, _ = box.centre + box.rotation @ ((right - left) / 2, (far - near) / 2, 0)
    return Cuboid(x, y, box.yaw, box.length + right + left, box.width + far + near, box.height)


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
