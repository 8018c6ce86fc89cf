"""Checks whether the masks show more than a fitted box."""

import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.detection.maps import Maps
from pickcell.perception.sizing.edges import EdgeImage

_LEAST_M, _LEAST_PX = 0.005, 4
"""An outline counts where it reaches past the box by more than both, the second in pixels of its mask."""
_LEAST_SHARE = 0.04
"""Of an outline."""
_SURE_LOG_ODDS = -2
"""What the network is less sure of is more often the background than a part of the item."""
_SAME_PX = 2
_DEPTHS = np.linspace(-0.8, 0.8, 96)
"""Along a line of sight, about the box's middle and in lengths of its diagonal."""
_EVERY = 4


def has_surplus(images: list[EdgeImage], corners: Array) -> bool:
    """Whether two views see something stand outside the convex body with these corners."""
    suspects = [image for image in images if len(_rays_beyond(image, image.view.maps, corners))]
    if len(suspects) < 2:
        return False
    confirmed = 0
    for image in suspects:
        sure, others = image.view.maps.weighed(_SURE_LOG_ODDS), [other for other in images if other is not image]
        rays = _rays_beyond(image, sure, corners)
        if len(rays):
            standing = _is_shared(image, rays, others, corners) & ~_is_flat(image, rays, others, corners)
            confirmed += _EVERY * standing.sum() > _LEAST_SHARE * len(sure.outline)
    return confirmed >= 2


def _rays_beyond(image: EdgeImage, maps: Maps, corners: Array) -> Array:
    """Through the points of the outline that are beyond the box. None if they are only a few."""
    outline = maps.outline[::_EVERY]
    if not len(outline):
        return np.zeros((0, 3))
    least = max(_LEAST_M, _LEAST_PX * image.metres_per_mask_pixel)
    beyond = image.beyond_m(corners, image.from_frame(outline)) > least
    if beyond.mean() <= _LEAST_SHARE:
        return np.zeros((0, 3))
    return image.camera.rays(outline[beyond] - image.slide / image.zoom)


def _is_shared(image: EdgeImage, rays: Array, others: list[EdgeImage], corners: Array) -> Array:
    """Whether each ray passes a point that is in all other masks. Else it is a mask's error."""
    eye = image.camera.position
    depths = np.linalg.norm(corners.mean(axis=0) - eye) + _DEPTHS * np.linalg.norm(np.ptp(corners, axis=0))
    points = eye + rays[:, None] * depths[:, None]
    inside = np.all([other.outside_mask_px(points) < _SAME_PX for other in others], axis=0)
    return np.asarray((inside & (points[..., 2] > 0)).any(axis=1))


def _is_flat(image: EdgeImage, rays: Array, others: list[EdgeImage], corners: Array) -> Array:
    """Whether each ray meets the table on another view's outline, as at the edge of a shadow or a scrap of paper."""
    eye = image.camera.position
    points = eye + rays * eye[2] / np.maximum(-rays[:, 2:], 0.05)
    on_outline = [np.abs(other.outside_mask_px(points)) < _SAME_PX for other in others]
    beyond = [other.beyond_m(corners, other.project(points)) > _LEAST_M / 2 for other in others]
    return np.asarray(np.logical_and(on_outline, beyond).any(axis=0))
