"""Checks that a box ends where its edges do. A mask can miss a plain end, and print then passes for the last edge."""

from itertools import product

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.fit import Fit
from pickcell.perception.sizing.model import EDGES, cuboid_of

_BEYOND_PX = np.arange(5, 12.0, 2)
_ACROSS_PX = np.arange(-2, 3.0)
_LEAST_LENGTH_PX = 10
_LEAST_LINE, _SHARE_OF_THE_EDGE = 2.5, 0.2
"""A line goes on if it has this change of colour per pixel, and this share of the edge's own."""
_LEAST_EDGES, _MOST_EDGES_SHARE = 3, 0.8
_PERHAPS_ITEM = 0.02
"""Where the network is surer than this of the background, a line belongs to that."""
_ENDS = np.array([-1, 1])


def runs_past_a_side(fit: Fit) -> bool:
    """Whether most edges of the top that end at one of the sides go on beyond it."""
    box, seen = cuboid_of(fit.box), fit.seen
    signs = EDGES[seen.numbers]
    along = signs == 0
    corners = (signs[:, None] + along[:, None] * _ENDS[:, None]) @ (box.size / 2 * box.rotation).T + box.centre
    lines = np.concatenate([_lines_beyond(image, corners[seen.views == view]) for view, image in enumerate(fit.images)])
    least = np.maximum(_LEAST_LINE, _SHARE_OF_THE_EDGE * np.median(seen.strength, axis=1))
    goes_on = lines > least[:, None]
    # A shadow can continue the foot's edges, and the top's as well for one camera that looks down.
    clear = seen.outline & (signs[:, 2] > 0) & (fit.agrees.mean(axis=1) > 0.5)
    for axis, end in product((0, 1), (0, 1)):
        edges = clear & along[:, axis]
        overrunning = edges & goes_on[:, end]
        enough = overrunning.sum() >= max(_LEAST_EDGES, _MOST_EDGES_SHARE * edges.sum())
        if enough and len(np.unique(seen.views[overrunning])) >= 2:
            return True
    return False


def _lines_beyond(image: EdgeImage, corners: Array) -> Array:
    """By edge and end, the change of colour across the edge's extension, where that is least."""
    ends = image.project(corners)
    outward = ends - ends[:, ::-1]
    length = np.linalg.norm(outward, axis=-1, keepdims=True)
    outward /= np.maximum(length, 1)
    across = outward[..., ::-1] * (1, -1)
    spots = ends[:, :, None] + outward[:, :, None] * _BEYOND_PX[:, None]
    grid = spots[..., None, :] + across[:, :, None, None] * _ACROSS_PX[:, None]
    rows = grid.reshape(-1, len(_ACROSS_PX), 2).astype(np.float32)
    colours = cv2.remap(image.pixels, rows, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steepness = np.linalg.norm(colours[:, 2:] - colours[:, :-2], axis=-1).max(axis=1) / 2
    steepness *= image.item_at(rows).max(axis=1) >= _PERHAPS_ITEM
    return steepness.reshape(spots.shape[:3]).min(axis=2) * (length[..., 0] > _LEAST_LENGTH_PX)
