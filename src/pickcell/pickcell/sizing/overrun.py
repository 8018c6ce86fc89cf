"""Checks that a box ends where its edges do. A mask can miss a plain end, and print then passes for the last edge."""

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.fit import Fit
from pickcell.sizing.model import EDGES, cuboid_of

_BEYOND_PX = np.arange(5, 12.0, 2)
_ACROSS_PX = np.arange(-2, 3.0)
_LEAST_LENGTH_PX = 10
_LEAST_LINE, _SHARE_OF_THE_EDGE = 2.5, 0.2
"""A line goes on if it has this change of colour per pixel, and this share of the edge's own."""
_LEAST_EDGES, _MOST_EDGES_SHARE = 4, 0.65
_ENDS = np.array([-1, 1])


def runs_past_a_side(fit: Fit) -> bool:
    """Whether most edges that end at one of the sides go on beyond it."""
    box, seen = cuboid_of(fit.box), fit.seen
    signs = EDGES[seen.numbers]
    along = signs == 0
    corners = (signs[:, None] + along[:, None] * _ENDS[:, None]) @ (box.size / 2 * box.rotation).T + box.centre
    lines = np.concatenate([_lines_beyond(image, corners[seen.views == view]) for view, image in enumerate(fit.images)])
    least = np.maximum(_LEAST_LINE, _SHARE_OF_THE_EDGE * np.median(seen.strength, axis=1))
    goes_on = lines > least[:, None]
    clear = seen.outline & ~along[:, 2] & (fit.agrees.mean(axis=1) > 0.5)
    edges = along[clear].sum(axis=0)[:, None]
    overrunning = along[clear].T.astype(int) @ goes_on[clear]
    return bool(((overrunning >= _LEAST_EDGES) & (overrunning > _MOST_EDGES_SHARE * edges)).any())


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
    return steepness.reshape(spots.shape[:3]).min(axis=2) * (length[..., 0] > _LEAST_LENGTH_PX)
