"""Checks whether the masks show something outside a fitted box's silhouette."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.detection.maps import Maps
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Z_AXIS

# An outline counts where it is outside the silhouette by more than both of these.
_MIN_SURPLUS_M = 0.005
_MIN_SURPLUS_MASK_PX = 4
_MIN_FLAT_SURPLUS_M = _MIN_SURPLUS_M / 2
_MIN_OUTLINE_SHARE = 0.04
_MIN_VIEWS = 2
_SURE_LOG_ODDS = -2
"""What the network is less sure of is more often the background than a part of the item."""
_TOLERANCE_MASK_PX = 2
_DEPTHS_IN_DIAGONALS = np.linspace(-0.8, 0.8, 96)
"""Along a ray, from the box's centre."""
_MIN_DESCENT_SINE = 0.05
_OUTLINE_STRIDE = 4
_MAX_AREA_SHARE_OUTSIDE = 0.05
_AREA_STRIDE = 4


def has_surplus(images: list[EdgeImage], corners: Array) -> bool:
    """Whether two views see something stand outside the convex body with these corners."""
    suspects = [image for image in images if len(_rays_outside(image, image.view.maps, corners))]
    if len(suspects) < _MIN_VIEWS:
        return False
    confirmed = [image for image in suspects if _is_confirmed(image, images, corners)]
    return len(confirmed) >= _MIN_VIEWS


def misses_part_of_item(images: list[EdgeImage], corners: Array) -> bool:
    """Whether a large part of two views' masks is outside the convex body with these corners.

    Unlike `has_surplus`, this ignores the remaining views, because one of their masks may be too small.
    """
    suspects = [image for image in images if _area_share_outside(image, corners) > _MAX_AREA_SHARE_OUTSIDE]
    if len(suspects) < _MIN_VIEWS:
        return False
    return any(_is_confirmed(image, suspects, corners) for image in suspects)


def _area_share_outside(image: EdgeImage, corners: Array) -> float:
    maps = image.view.maps
    samples = _AREA_STRIDE * np.argwhere(maps.mask[::_AREA_STRIDE, ::_AREA_STRIDE])[:, ::-1]
    is_outside = _is_outside(image, maps.to_frame(samples), corners)
    return np.count_nonzero(is_outside) / max(1, len(samples))


def _is_outside(image: EdgeImage, frame_pixels: Array, corners: Array) -> Array:
    threshold_m = max(_MIN_SURPLUS_M, _MIN_SURPLUS_MASK_PX * image.metres_per_mask_pixel)
    return image.outside_silhouette_m(corners, image.from_frame(frame_pixels)) > threshold_m


def _is_confirmed(image: EdgeImage, images: list[EdgeImage], corners: Array) -> bool:
    """Whether the network is sure of this view's surplus, and the other views show it standing on the table."""
    sure = image.view.maps.weighed(_SURE_LOG_ODDS)
    rays = _rays_outside(image, sure, corners)
    if not len(rays):
        return False
    others = [other for other in images if other is not image]
    standing = _hits_all_masks(image, rays, others, corners) & ~_is_flat(image, rays, others, corners)
    return bool(_OUTLINE_STRIDE * standing.sum() > _MIN_OUTLINE_SHARE * len(sure.outline))


def _rays_outside(image: EdgeImage, maps: Maps, corners: Array) -> Array:
    """The rays through the outline's points outside the body's silhouette. Empty if these are only a few."""
    outline = maps.outline[::_OUTLINE_STRIDE]
    if not len(outline):
        return np.zeros((0, 3))
    outside = _is_outside(image, outline, corners)
    if outside.mean() <= _MIN_OUTLINE_SHARE:
        return np.zeros((0, 3))
    return image.camera.rays(outline[outside] - image.shift_in_frame)


def _hits_all_masks(image: EdgeImage, rays: Array, others: list[EdgeImage], corners: Array) -> Array:
    """Whether each ray passes a point above the table that is in all other masks. If not, it is a mask's error."""
    origin = image.camera.position
    centre_depth = np.linalg.norm(corners.mean(axis=0) - origin)
    diagonal = np.linalg.norm(np.ptp(corners, axis=0))
    depths = centre_depth + _DEPTHS_IN_DIAGONALS * diagonal
    points = origin + rays[:, None] * depths[:, None]
    inside = np.all([other.outside_mask_px(points) < _TOLERANCE_MASK_PX for other in others], axis=0)
    above_table = points[..., Z_AXIS] > 0
    return np.asarray((inside & above_table).any(axis=1))


def _is_flat(image: EdgeImage, rays: Array, others: list[EdgeImage], corners: Array) -> Array:
    """Whether each ray meets the table on another view's outline, as at the edge of a shadow or a scrap of paper."""
    origin = image.camera.position
    descent = np.maximum(-rays[:, Z_AXIS, None], _MIN_DESCENT_SINE)
    points = origin + rays * origin[Z_AXIS] / descent
    flat = np.zeros(len(rays), bool)
    for other in others:
        on_outline = np.abs(other.outside_mask_px(points)) < _TOLERANCE_MASK_PX
        outside_body = other.outside_silhouette_m(corners, other.project(points)) > _MIN_FLAT_SURPLUS_M
        flat |= on_outline & outside_body
    return flat
