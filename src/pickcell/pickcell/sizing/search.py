"""Moves each face of a guessed box to where its edges are seen best, however far off and whatever lies between."""

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.sizing.edges import EdgeImage
from pickcell.sizing.model import EDGES, Edges, between, cuboid_of

_REACH_M = 0.04
_HALF_SURE = 2.5
"""An edge counts for half at this change of colour per pixel. A strong one counts little more, or print would win."""
_CUT_OFF_PER_M = 25
"""What it costs an outline to leave a strip of the item outside."""
_SIDES = ((0, -1), (0, 1), (1, -1), (1, 1))
_HEIGHTS_TRIED, _PLACES_TRIED = 4, 3
_NUMBERS = {tuple(signs): number for number, signs in enumerate(EDGES.tolist())}


def search(images: list[EdgeImage], guess: Array, items: list[Array]) -> Array:
    """An edge depends on two faces only, so a table for each edge holds the merit of every box within reach.

    `items` marks what is surely part of the item in each view's change map.
    """
    box, step = cuboid_of(guess), 0.8 * min(image.metres_per_pixel for image in images)
    moves = np.arange(-round(_REACH_M / step), round(_REACH_M / step) + 1, dtype=np.float32) * np.float32(step)
    tables = np.zeros((len(EDGES), len(moves), len(moves)), np.float32)
    for image, item in zip(images, items, strict=True):
        edges = image.edges_of(box)
        merits = _merits(image, edges, item)
        for row, number in enumerate(edges.numbers):
            axes = np.flatnonzero(EDGES[number])
            outward = EDGES[number, axes] * (1, EDGES[number, 2] >= 0)
            eye = edges.to_camera[row, axes]
            (a, b), (c, d) = (outward * v for v in (edges.across[row, axes], eye / (eye @ eye)))
            across = np.add.outer(moves * float(a), moves * float(b))
            across /= image.metres_per_pixel * (1 - np.add.outer(moves * float(c), moves * float(d)))
            tables[number] += cv2.remap(
                merits[row : row + 1],
                across + merits.shape[1] // 2,
                np.zeros_like(across),
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )

    # By side, that side's move and the top's.
    sides = np.array([tables[_edge(side, (2, 1))] + tables[_edge(side, (2, -1))] for side in _SIDES])
    for table, (axis, _) in zip(sides, _SIDES, strict=True):
        table[moves < 0.003 - box.size[axis] / 2] = table[:, moves < 0.003 - box.height] = -9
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


def _merits(image: EdgeImage, edges: Edges, item: Array) -> Array:
    """For each edge and each pixel across it, how well it would lie there."""
    reach = round(1.3 * _REACH_M / image.metres_per_pixel) + 2
    profiles = image.profiles(edges, np.arange(-reach, reach + 1.0))
    new = profiles.new[..., 1:-1] * profiles.peaks()
    seen = (np.square(new) / (np.square(new) + _HALF_SURE**2)).mean(axis=1)
    changed = (
        cv2.remap(item, image.on_change_map(profiles.pixels), None, cv2.INTER_NEAREST)
        .reshape(profiles.new.shape)
        .mean(axis=1)
    )
    outside = np.pad(np.cumsum(changed[:, :3:-1], axis=1)[:, ::-1], ((0, 0), (0, 2)))
    merits = cv2.filter2D(seen, -1, np.array([[0.6, 1, 0.6]]))
    cost = _CUT_OFF_PER_M * outside
    return np.asarray(merits - edges.outline[:, None] * cost * image.metres_per_pixel, np.float32)


def _edge(*faces: tuple[int, int]) -> int:
    signs = dict(faces)
    return _NUMBERS[tuple(signs.get(axis, 0) for axis in range(3))]


def _best_peaks(values: Array, count: int) -> Array:
    padded = np.concatenate([[-np.inf], values, [-np.inf]])
    peaks = np.flatnonzero((values >= padded[:-2]) & (values > padded[2:]))
    return np.asarray(peaks[np.argsort(-values[peaks])[:count]])
