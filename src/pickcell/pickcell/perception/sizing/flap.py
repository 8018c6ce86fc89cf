"""Finds a carton's lifted flap, by the dark gap beneath it and by what sticks out above the box."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.lid import CELL_M, Lid, smoothed
from pickcell.perception.sizing.model import SIDES, Z_AXIS

_FAINT_DARKNESS_SHARE = 0.1
_MIN_DARK_AREA_M2 = 0.0004
_GAP_DARKNESS_SHARES = (0.55, 0.85)
"""The least and the most that the gap may be darker than the lid."""
_MIN_EXPLAINED_SHARE = 0.33

_MIN_LIFT_M = 0.0015
_COARSE_LIFTS = 12
_FINE_LIFT_FACTORS = np.geomspace(0.7, 1.43, 17)

_SILHOUETTE_SCORE_PER_CELL = 0.2
_SILHOUETTE_MARGIN_PX = 2
_MIN_CAMERA_ABOVE_FLAP_M = 0.01
_GAP_SAMPLES_PER_CELL = 3
_SUBPIXEL_BITS = 4

_FLAP_SAMPLES_PER_SIDE = 24
_SAMPLE_SHARES = (np.arange(_FLAP_SAMPLES_PER_SIDE) + 0.5) / _FLAP_SAMPLES_PER_SIDE
_LINEAR_WEIGHTS = np.column_stack([1 - _SAMPLE_SHARES, _SAMPLE_SHARES])
_BILINEAR_WEIGHTS = np.kron(_LINEAR_WEIGHTS, _LINEAR_WEIGHTS)[:, [0, 1, 3, 2]].astype(np.float32)
"""Mixes four corners, in their order around a quadrilateral, into a grid of points."""

# Rows of a wedge: the flap's corners, and those of the opening that it leaves in the lid.
_FLAP_CORNERS = [0, 1, 2, 3]
_OPENING_CORNERS = [0, 1, 4, 5]


@dataclass(frozen=True)
class Flap:
    lift: float
    corners: Array
    """Of the wedge between the flap and its place on the lid."""


class _Match(NamedTuple):
    score: float
    explained_share: float
    """Of the lid's summed squared darkness."""


def lifted_flap(lid: Lid) -> Flap | None:
    """The flap that explains the views best. It is hinged on one of the sides, and half as deep as the box is wide."""
    dark_area_m2 = np.count_nonzero(lid.darkness > _FAINT_DARKNESS_SHARE) * CELL_M**2
    if dark_area_m2 < _MIN_DARK_AREA_M2:
        return None
    box_silhouettes = [image.silhouette_of(lid.box.corners()) for image in lid.side_images]

    def match(hinge: tuple[int, int], lift: float) -> _Match:
        return _match(lid, _wedge(lid, hinge, lift), box_silhouettes)

    depth = min(lid.box.length, lid.box.width) / 2
    angles = np.geomspace(_MIN_LIFT_M / depth, np.pi / 2, _COARSE_LIFTS)
    coarse_lifts = (depth * np.sin(angles)).tolist()
    _, hinge, coarse_lift = max((match(side, lift).score, side, lift) for side in SIDES for lift in coarse_lifts)
    fine_lifts = np.minimum(coarse_lift * _FINE_LIFT_FACTORS, depth).tolist()
    best, best_lift = max((match(hinge, lift), lift) for lift in fine_lifts)
    if best.explained_share > _MIN_EXPLAINED_SHARE:
        return Flap(best_lift, lid.to_table(_wedge(lid, hinge, best_lift)))
    return None


def _wedge(lid: Lid, hinge: tuple[int, int], lift: float) -> Array:
    """In the lid's frame: the ends of the hinge, of the lifted free edge, and of the free edge when closed."""
    axis, sign = hinge
    half_size = lid.box.size[:2] / 2
    depth = half_size.min()
    half_length = half_size[1 - axis]
    at_hinge = sign * half_size[axis]
    lifted = sign * (half_size[axis] - np.sqrt(depth**2 - lift**2))
    closed = sign * (half_size[axis] - depth)
    corners = np.array(
        [
            (at_hinge, -half_length, 0),
            (at_hinge, half_length, 0),
            (lifted, half_length, lift),
            (lifted, -half_length, lift),
            (closed, half_length, 0),
            (closed, -half_length, 0),
        ]
    )
    return corners[:, [axis, 1 - axis, Z_AXIS]]


def _match(lid: Lid, wedge: Array, box_silhouettes: list[tuple[Array, Array]]) -> _Match:
    """Fits the predicted gap to the lid's darkness by least squares, and adds the masks' evidence for the flap."""
    gaps = np.array([_visible_gap(lid, wedge, position) for position in lid.side_positions])
    overlap = float(np.vdot(gaps, lid.darkness))
    gap_energy = float(np.vdot(gaps, gaps)) + 1e-9
    gap_darkness = np.clip(overlap / gap_energy, *_GAP_DARKNESS_SHARES)
    explained = gap_darkness * (2 * overlap - gap_darkness * gap_energy)
    total = float(np.vdot(lid.darkness, lid.darkness) + 1e-9)

    flap = lid.to_table(wedge[_FLAP_CORNERS])
    views = zip(lid.side_images, box_silhouettes, strict=True)
    protruding_cells = sum(_protruding_m2(image, flap, silhouette) for image, silhouette in views) / CELL_M**2
    return _Match(explained + _SILHOUETTE_SCORE_PER_CELL * protruding_cells, explained / total)


def _visible_gap(lid: Lid, wedge: Array, camera_position: Array) -> Array:
    """The share of each cell that lies in the opening and is not hidden from this camera by the flap."""
    flap = wedge[_FLAP_CORNERS]
    camera_height = camera_position[Z_AXIS]
    above_flap = np.maximum(camera_height - flap[:, Z_AXIS, None], _MIN_CAMERA_ABOVE_FLAP_M)
    hidden = camera_position + (flap - camera_position) * camera_height / above_flap
    gap = np.zeros(_GAP_SAMPLES_PER_CELL * lid.size_cells[::-1], np.uint8)
    _fill(gap, lid, wedge[_OPENING_CORNERS], 255)
    _fill(gap, lid, hidden, 0)
    return smoothed(cv2.resize(gap, lid.size_cells.tolist(), interpolation=cv2.INTER_AREA) / np.float32(255))


def _fill(gap: Array, lid: Lid, polygon: Array, value: int) -> None:
    samples = (polygon[:, :2] / lid.half_size_m + 1) * (_GAP_SAMPLES_PER_CELL / 2) * lid.size_cells - 0.5
    fixed_point = np.round(2**_SUBPIXEL_BITS * samples).astype(np.int32)
    cv2.fillConvexPoly(gap, fixed_point, [value], shift=_SUBPIXEL_BITS)


def _protruding_m2(image: EdgeImage, flap: Array, box_silhouette: tuple[Array, Array]) -> float:
    """Of the flap's area outside the box's silhouette, the part in the item's mask less the part that is not."""
    corners = image.project(flap)
    pixels = _BILINEAR_WEIGHTS @ corners
    normals, offsets = box_silhouette
    outside = (normals @ pixels.T - offsets[:, None]).max(axis=0) > _SILHOUETTE_MARGIN_PX
    votes = 2 * image.item_at(pixels[None]).ravel() - 1
    mean_vote = votes @ outside / len(outside)
    return float(mean_vote) * cv2.contourArea(corners) * image.metres_per_pixel**2
