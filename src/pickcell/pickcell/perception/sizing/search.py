"""Moves each face of a guessed box to where its edges are seen best and its outline suits the masks."""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import EDGES, Edges, between, cuboid_of
from pickcell.perception.sizing.profiles import Profiles, edges_of

_REACH_PX, _WIDE_REACH_PX = 14, 36
_HALF_SURE = 2.5
"""An edge counts for half at this change of colour per pixel. A strong one counts little more, or print would win."""
_OFF_MASK_PER_PX, _MOST_OFF_MASK = 0.2, 1.2
"""What it costs an outline to lie a pixel of the mask away from the mask's own, and the most that it can cost."""
_SIDES = ((0, -1), (0, 1), (1, -1), (1, 1))
_HEIGHTS_TRIED, _PLACES_TRIED = 4, 3
_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_NUMBERS = {tuple(signs): number for number, signs in enumerate(EDGES.tolist())}


def search(images: list[EdgeImage], guess: Array, *, wide: bool = False) -> Array:
    """An edge depends on two faces only, so a table for each edge holds the merit of every box within reach.

    A `wide` search reaches further, and allows for masks that have taken in a shadow.
    """
    box, step = cuboid_of(guess), 0.8 * min(image.metres_per_pixel for image in images)
    reach_m = (_WIDE_REACH_PX if wide else _REACH_PX) * max(
        max(image.metres_per_pixel, 0.7 * image.metres_per_mask_pixel) for image in images
    )
    moves = np.arange(-round(reach_m / step), round(reach_m / step) + 1, dtype=np.float32) * np.float32(step)
    tables = np.zeros((len(EDGES), len(moves), len(moves)), np.float32)
    edges, scales = edges_of(images, box)
    merits = _merits(images, edges, scales, reach_m, _MOST_OFF_MASK / (3 if wide else 1))
    # Where an edge is seen after its two faces have moved is a perspective map of those moves.
    rows, axes = (part.reshape(-1, 2)[:, ::-1] for part in EDGES[edges.numbers].nonzero())
    outward = EDGES[edges.numbers[rows], axes] * np.where((axes == 2) & (EDGES[edges.numbers, 2:] < 0), 0, 1)
    eye, maps = edges.to_camera[rows, axes], np.zeros((len(rows), 3, 3))
    maps[:, 2] = np.column_stack([-outward * eye / np.square(eye).sum(axis=1, keepdims=True), np.ones(len(rows))])
    maps[:, 0] = maps[:, 2] * (merits.shape[1] // 2)
    maps[:, 0, :2] += outward * edges.across[rows, axes] / scales[:, None]
    maps = maps @ np.array([[step, 0, moves[0]], [0, step, moves[0]], [0, 0, 1]])
    for number, merit, matrix in zip(edges.numbers, merits, maps, strict=True):
        tables[number] += cv2.warpPerspective(
            np.array([merit, merit]), matrix, tables.shape[1:], None, _INVERSE, cv2.BORDER_REPLICATE
        )

    # By side, that side's move and the top's.
    sides = np.array([tables[_edge(side, (2, 1))] + tables[_edge(side, (2, -1))] for side in _SIDES])
    for table, (axis, _) in zip(sides, _SIDES, strict=True):
        table[moves < 0.003 - box.size[axis] / 2] = table[:, moves < 0.002 - box.height] = -9
    found = []
    for top in _best_peaks(sides.max(axis=1).sum(axis=0), _HEIGHTS_TRIED):
        places = np.ix_(*(_best_peaks(table[:, top], _PLACES_TRIED) for table in sides))
        total = np.asarray(sum(table[place, top] for table, place in zip(sides, places, strict=True)))
        total += sum(tables[_edge(_SIDES[i], _SIDES[j])][places[i], places[j]] for i in (0, 1) for j in (2, 3))
        chosen = [
            int(place.flat[at]) for place, at in zip(places, np.unravel_index(total.argmax(), total.shape), strict=True)
        ]
        found.append((total.max(), [*chosen, top]))
    left, right, near, far, up = moves[max(found)[1]]
    centre = box.centre @ box.rotation
    return between(box.yaw, centre - box.size / 2 - (left, near, 0), centre + box.size / 2 + (right, far, up))


def _merits(images: list[EdgeImage], edges: Edges, scales: Array, reach_m: float, most_off_mask: float) -> Array:
    """For each edge and each pixel across it, how well it would lie there."""
    reach = round(1.3 * reach_m / scales.min()) + 2
    profiles = Profiles(images, edges, np.arange(-reach, reach + 1.0))
    power = np.square(profiles.peaks())
    seen = (power / (power + _HALF_SURE**2)).mean(axis=1)
    chances = np.concatenate([image.item_at(profiles.pixels(view)) for view, image in enumerate(images)])
    inside = chances.reshape(profiles.strength.shape).mean(axis=1)[:, 1:-1]
    # Going outwards, each pixel of item that the box takes in is a gain, and each of background a loss.
    gains = (2 * inside - 1).cumsum(axis=1) - inside
    mask_pixels = np.array([image.metres_per_mask_pixel for image in images])[edges.views] / scales
    off_mask = (gains.max(axis=1, keepdims=True) - gains) / mask_pixels[:, None]
    merits = cv2.filter2D(seen, -1, np.array([[0.6, 1, 0.6]]))
    return np.asarray(
        merits - edges.outline[:, None] * np.minimum(_OFF_MASK_PER_PX * off_mask, most_off_mask), np.float32
    )


def _edge(*faces: tuple[int, int]) -> int:
    signs = dict(faces)
    return _NUMBERS[tuple(signs.get(axis, 0) for axis in range(3))]


def _best_peaks(values: Array, count: int) -> Array:
    padded = np.concatenate([[-np.inf], values, [-np.inf]])
    peaks = np.flatnonzero((values >= padded[:-2]) & (values > padded[2:]))
    return np.asarray(peaks[np.argsort(-values[peaks])[:count]])
