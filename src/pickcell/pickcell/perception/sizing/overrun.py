"""Checks that a box ends where its edges do. A mask can miss a plain end, and print then passes for the last edge."""

from itertools import product

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import Z_AXIS

_BEYOND_CORNER_PX = np.arange(5, 12.0, 2)
_ACROSS_PX = np.arange(-2, 3.0)
_MIN_EDGE_LENGTH_PX = 10
_MIN_EDGE_INLIER_RATIO = 0.5
# An edge continues if its extension has this gradient, and this share of the edge's own.
_MIN_GRADIENT_LEVELS_PER_PX = 2.5
_MIN_GRADIENT_SHARE = 0.2
_MIN_ITEM_PROBABILITY = 0.02
"""Below this, a line belongs to the background."""
_MIN_CONTINUING_EDGES = 3
_MIN_CONTINUING_SHARE = 0.8
_MIN_VIEWS = 2
_END_SIGNS = np.array([-1, 1])


def runs_past_a_side(fit: Fit) -> bool:
    """Whether most edges of the top that end at one of the sides continue beyond it."""
    box = fit.cuboid
    observations = fit.observations
    midpoints = observations.midpoints
    runs_along = midpoints == 0
    unit_ends = midpoints[:, None] + np.where(runs_along[:, None], _END_SIGNS[:, None], 0)
    ends = unit_ends @ (box.size / 2 * box.rotation).T + box.centre
    gradients = np.concatenate(
        [_extension_gradients(image, ends[observations.views == view]) for view, image in enumerate(fit.images)]
    )
    edge_gradients = np.median(observations.gradient, axis=1)
    thresholds = np.maximum(_MIN_GRADIENT_LEVELS_PER_PX, _MIN_GRADIENT_SHARE * edge_gradients)
    continues = gradients > thresholds[:, None]

    # A shadow can continue the foot's edges, and the top's as well for one camera that looks down.
    top_silhouette = observations.on_silhouette & (midpoints[:, Z_AXIS] > 0)
    usable = top_silhouette & (fit.inliers.mean(axis=1) > _MIN_EDGE_INLIER_RATIO)
    for axis, end in product((0, 1), (0, 1)):
        edges = usable & runs_along[:, axis]
        continuing = edges & continues[:, end]
        needed = max(_MIN_CONTINUING_EDGES, _MIN_CONTINUING_SHARE * edges.sum())
        if continuing.sum() >= needed and len(np.unique(observations.views[continuing])) >= _MIN_VIEWS:
            return True
    return False


def _extension_gradients(image: EdgeImage, ends: Array) -> Array:
    """By edge and end, the gradient across the edge's extension, at the point where it is least."""
    corners = image.project(ends)
    outward = corners - corners[:, ::-1]
    lengths = np.linalg.norm(outward, axis=-1)
    outward /= np.maximum(lengths[..., None], 1)
    across = outward[..., ::-1] * (1, -1)
    points = corners[:, :, None] + outward[:, :, None] * _BEYOND_CORNER_PX[:, None]
    grid = points[..., None, :] + across[:, :, None, None] * _ACROSS_PX[:, None]
    profiles = grid.reshape(-1, len(_ACROSS_PX), 2).astype(np.float32)
    colours = cv2.remap(image.pixels, profiles, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    gradients = np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=-1).max(axis=1) / 2
    gradients[image.item_at(profiles).max(axis=1) < _MIN_ITEM_PROBABILITY] = 0
    least = gradients.reshape(points.shape[:-1]).min(axis=2)
    return np.where(lengths > _MIN_EDGE_LENGTH_PX, least, 0)
