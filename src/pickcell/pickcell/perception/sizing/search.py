"""A coarse search that moves each face of a guessed box to where its edges are clearest and suit the masks."""

from itertools import product

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import BOTTOM, EDGES, SIDES, TOP, Z_AXIS, Edges, box_between, cuboid_of
from pickcell.perception.sizing.profiles import Profiles, visible_edges

_STEP_PX = 0.8
_RANGE_PX = 14
_WIDE_RANGE_PX = 36
_MASK_PIXEL_SHARE = 0.7
"""A pixel of the range is the image's, or this share of the mask's if that is larger."""
_PROFILE_RANGE_FACTOR = 1.3
"""An edge moves with both of its faces, so its profile reaches further than either."""

_HALF_SCORE_GRADIENT_LEVELS_PER_PX = 2.5
"""An edge scores one half at this gradient. A strong one scores little more, or print would win."""
_SCORE_KERNEL = np.array([[0.6, 1, 0.6]])
_MASK_COST_PER_PX = 0.2
"""For each pixel of the mask that lies between a silhouette edge and the mask's outline."""
_MAX_MASK_COST = 1.2
_WIDE_MAX_MASK_COST = _MAX_MASK_COST / 3

_MIN_HALF_SIDE_M = 0.003
_MIN_HEIGHT_M = 0.002
_TOO_SMALL_SCORE = -9
_HEIGHTS_TRIED = 4
_MOVES_TRIED_PER_SIDE = 3

_INVERSE_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_EDGE_IDS = {tuple(midpoint): edge_id for edge_id, midpoint in enumerate(EDGES.tolist())}
_ADJACENT_SIDES = tuple(product((0, 1), (2, 3)))
"""The pairs of indices into `SIDES` that meet in an upright edge."""


def search(images: list[EdgeImage], start: Array, *, wide: bool = False) -> Array:
    """The parameters of the best box near `start`.

    An edge depends on two faces only, so one table of scores for each edge covers every box within range.
    A `wide` search reaches further, and allows for masks that include a shadow.
    """
    box = cuboid_of(start)
    range_px = _WIDE_RANGE_PX if wide else _RANGE_PX
    max_mask_cost = _WIDE_MAX_MASK_COST if wide else _MAX_MASK_COST
    pixel_m = max(max(image.metres_per_pixel, _MASK_PIXEL_SHARE * image.metres_per_mask_pixel) for image in images)
    range_m = range_px * pixel_m
    step_m = _STEP_PX * min(image.metres_per_pixel for image in images)
    steps = round(range_m / step_m)
    moves = np.arange(-steps, steps + 1, dtype=np.float32) * np.float32(step_m)

    edges, metres_per_pixel = visible_edges(images, box)
    scores = _edge_scores(images, edges, metres_per_pixel, range_m, max_mask_cost)
    move_from_index = np.array([[step_m, 0, moves[0]], [0, step_m, moves[0]], [0, 0, 1]])
    homographies = _offset_from_moves(edges, metres_per_pixel, zero_index=scores.shape[1] // 2) @ move_from_index
    tables = np.zeros((len(EDGES), len(moves), len(moves)), np.float32)
    for edge_id, score, homography in zip(edges.ids, scores, homographies, strict=True):
        as_image = np.array([score, score])
        tables[edge_id] += cv2.warpPerspective(
            as_image, homography, tables.shape[1:], flags=_INVERSE_WARP, borderMode=cv2.BORDER_REPLICATE
        )

    left, right, near, far, up = moves[_best_moves(tables, moves, box)]
    centre = box.centre @ box.rotation
    low = centre - box.size / 2 - (left, near, 0)
    high = centre + box.size / 2 + (right, far, up)
    return box_between(box.yaw, low, high)


def _edge_scores(
    images: list[EdgeImage], edges: Edges, metres_per_pixel: Array, range_m: float, max_mask_cost: float
) -> Array:
    """For each edge and each pixel of offset across it, how well it would lie there."""
    range_px = round(_PROFILE_RANGE_FACTOR * range_m / metres_per_pixel.min()) + 2
    profiles = Profiles(images, edges, np.arange(-range_px, range_px + 1.0))
    squared_peaks = np.square(profiles.peaks())
    saturated = squared_peaks / (squared_peaks + _HALF_SCORE_GRADIENT_LEVELS_PER_PX**2)
    gradient_scores = cv2.filter2D(saturated.mean(axis=1), -1, _SCORE_KERNEL)

    item = profiles.item_probability().mean(axis=1)[:, 1:-1]
    # Going outwards, each pixel of item that the box takes in is a gain, and each of background a loss.
    gains = (2 * item - 1).cumsum(axis=1) - item
    mask_pixel_m = np.array([image.metres_per_mask_pixel for image in images])
    pixels_per_mask_pixel = mask_pixel_m[edges.views] / metres_per_pixel
    off_mask_px = (gains.max(axis=1, keepdims=True) - gains) / pixels_per_mask_pixel[:, None]
    mask_costs = np.minimum(_MASK_COST_PER_PX * off_mask_px, max_mask_cost)
    mask_costs[~edges.on_silhouette] = 0
    return np.asarray(gradient_scores - mask_costs, np.float32)


def _offset_from_moves(edges: Edges, metres_per_pixel: Array, zero_index: int) -> Array:
    """For each edge, the homography from the outward moves of its two faces to the index in its scores."""
    midpoints = edges.midpoints
    # The face with the later axis comes first, as that is the column of the edge's table.
    rows, axes = (indices.reshape(-1, 2)[:, ::-1] for indices in midpoints.nonzero())
    signs = midpoints[rows, axes]
    is_bottom = (axes == Z_AXIS) & (signs < 0)
    outward = np.where(is_bottom, 0, signs)
    to_camera = edges.to_camera[rows, axes]

    homographies = np.zeros((len(rows), 3, 3))
    homographies[:, 2, :2] = -outward * to_camera / np.square(to_camera).sum(axis=1, keepdims=True)
    homographies[:, 2, 2] = 1
    homographies[:, 0] = homographies[:, 2] * zero_index
    homographies[:, 0, :2] += outward * edges.across[rows, axes] / metres_per_pixel[:, None]
    return homographies


def _best_moves(tables: Array, moves: Array, box: Cuboid) -> list[int]:
    """The indices into `moves` with the best total score: one for each of `SIDES`, and then the top's."""
    # By side, that side's move and the top's move.
    side_tables = np.array([tables[_edge_id(side, TOP)] + tables[_edge_id(side, BOTTOM)] for side in SIDES])
    for table, (axis, _) in zip(side_tables, SIDES, strict=True):
        table[moves < _MIN_HALF_SIDE_M - box.size[axis] / 2] = _TOO_SMALL_SCORE
        table[:, moves < _MIN_HEIGHT_M - box.height] = _TOO_SMALL_SCORE

    candidates = []
    score_by_top = side_tables.max(axis=1).sum(axis=0)
    for top in _highest_peaks(score_by_top, _HEIGHTS_TRIED):
        tried = [_highest_peaks(table[:, top], _MOVES_TRIED_PER_SIDE) for table in side_tables]
        grid = np.ix_(*tried)
        level_edges = sum(table[indices, top] for table, indices in zip(side_tables, grid, strict=True))
        upright_edges = sum(tables[_edge_id(SIDES[i], SIDES[j])][grid[i], grid[j]] for i, j in _ADJACENT_SIDES)
        totals = np.asarray(level_edges + upright_edges)
        best_cell = np.unravel_index(totals.argmax(), totals.shape)
        side_moves = [int(indices[at]) for indices, at in zip(tried, best_cell, strict=True)]
        candidates.append((totals.max(), [*side_moves, top]))
    _, best = max(candidates)
    return best


def _edge_id(*faces: tuple[int, int]) -> int:
    """Of the edge in which two faces meet. Each is the axis and the sign of its normal."""
    sign_by_axis = dict(faces)
    return _EDGE_IDS[tuple(sign_by_axis.get(axis, 0) for axis in range(3))]


def _highest_peaks(values: Array, count: int) -> Array:
    """The indices of the highest local maxima."""
    padded = np.concatenate([[-np.inf], values, [-np.inf]])
    peaks = np.flatnonzero((values >= padded[:-2]) & (values > padded[2:]))
    highest_first = np.argsort(-values[peaks])
    return np.asarray(peaks[highest_first[:count]])
