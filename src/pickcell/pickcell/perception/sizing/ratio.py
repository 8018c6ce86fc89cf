"""The EODNet paper's ratio method: sizes from pixel lengths and a standard part, with no calibrated camera."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.config.rig import Face, Rig, StandardPart
from pickcell.core.arrays import Array, Image
from pickcell.core.codes import Reason
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.measurement import Measurement
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.views import OutlinedView

_MOST_TURN_DEG = 2
_MOST_GAP_M = 0.012
"""From the frame, which at a camera distance of 1.5 m costs under 1 %."""
_MOST_DISAGREEMENT = 0.015
_FOOT_M = 0.003
"""Of the front face, which may be lost in its shadow."""
_SIGMA_SHARE = 0.008
_CLEAR_EDGE, _BLACK = 15, 5
_MASK_SPILL_PX, _NEAR_SHARE = 1, 0.5
"""A mask reaches this far past the edge, which is looked for mainly within this share of the reach."""
_GAP_PX = 9
_LEAST_FILL = 0.9
"""Of the rectangle around an outline. A disc fills 0.79."""


def by_ratio(standard: StandardPart, rig: Rig, views: list[OutlinedView]) -> Measurement:
    """The table frame starts in the frame's corner."""
    sizes = {name: (camera.width, camera.height) for name, camera in rig.cameras.items()}
    faces = {view.name: find_face(view, sizes[view.name], rig.empty[view.name]) for view in views}
    part_length, _, part_height = np.divide(standard.size_mm, 1000)
    r = part_length / standard.rear.width
    length = faces["rear"].width * r
    right = standard.corner == "right"
    corner = _corner_m(faces["top"], length, sizes["top"], right=right)
    shift = corner - _corner_m(standard.top, part_length, sizes["top"], right=right)
    rear_shift = (faces["rear"].edges[0 if right else 2] - standard.rear.edges[0 if right else 2]) * r
    turn_deg = standard.top.turn_deg - faces["top"].turn_deg
    if np.abs([*shift, rear_shift]).max() > _MOST_GAP_M or abs(turn_deg) > _MOST_TURN_DEG:
        raise RefusalError(
            Reason.NOT_IN_CORNER, "the box is not in the corner: push it against both sides of the frame"
        )

    # The frame hides the foot of the rear face, so its height counts from where the standard part stood.
    height_px = standard.rear.edges[1] + part_height / r - faces["rear"].edges[1]
    width = length / (faces["top"].width / faces["top"].height)
    height = length / (faces["rear"].width / height_px)
    if abs(length * faces["front"].height / faces["front"].width - height) > _MOST_DISAGREEMENT * height + _FOOT_M:
        raise RefusalError(Reason.NOT_A_BOX, "the front and the rear view show different shapes")
    x, y = (shift + np.array([length / (-2 if right else 2), -width / 2])).tolist()
    box = Cuboid(x, y, np.radians(turn_deg), length, width, height).canonical()
    return Measurement(box, tuple(np.hypot(_SIGMA_SHARE * box.size, r / 4).tolist()), cup_diameter=box.width)


def _corner_m(top: Face, length: float, frame_size: tuple[int, int], *, right: bool) -> Array:
    """The top face's corner at the frame, from the camera's axis. The image has +x to its right and +y at its top."""
    pixels = np.array([top.edges[2 if right else 0], top.edges[1]]) - np.divide(frame_size, 2)
    return pixels * (1, -1) * length / top.width


def find_face(view: OutlinedView, frame_size: tuple[int, int], empty: Image) -> Face:
    """The one face that a camera sees of a box square in front of it."""
    solid = _solid_part(view.maps)
    outline = solid.outline.astype(np.float32)
    _, sides, degrees = cv2.minAreaRect(outline)
    filled = np.count_nonzero(solid.mask & view.maps.mask) * view.maps.scale.prod()
    if filled <= _LEAST_FILL * np.prod(sides):
        raise RefusalError(Reason.NOT_A_BOX, f"the {view.name} view does not show one rectangle")

    degrees = _turn_deg(outline)
    upright = cv2.getRotationMatrix2D((frame_size[0] / 2, frame_size[1] / 2), degrees, 1)
    # A side is a quarter of the outline or so, and the few points that reach further are the mask's raggedness.
    low, high = np.percentile(cv2.transform(outline[None], upright)[0], (3, 97), axis=0).round().astype(int)
    reach = max(6, round(4 * view.maps.zoom))
    upright[:, 2] += upright[:, :2] @ view.origin - low + reach
    size = (high - low + 2 * reach + 1).tolist()
    (x, y), (height, width) = view.origin, view.crop.shape[:2]
    both = (view.crop, empty[y : y + height, x : x + width])
    face = np.stack([cv2.warpAffine(image, upright, size, borderMode=cv2.BORDER_REPLICATE) for image in both], axis=2)
    face = face + np.float32(_BLACK)
    strips = (face, face.swapaxes(0, 1), face[:, ::-1], face[::-1].swapaxes(0, 1))
    inward = [_edge(strip, reach) - reach for strip in strips]
    return Face(turn_deg=round(degrees, 2), edges=np.round([*(low + inward[:2]), *(high - inward[2:])], 2).tolist())


def _turn_deg(outline: Array) -> float:
    """The median direction of the outline's chords, within 45° of the image's axes."""
    x, y = (outline - np.roll(outline, len(outline) // 16, axis=0)).T
    return float(np.median((np.degrees(np.arctan2(y, x)) + 45) % 90 - 45))


def _solid_part(maps: Maps) -> Maps:
    """Without the frame, which is thinner than any box, and with the gaps filled where tape has the table's colour."""
    closed = replace(maps, item=cv2.morphologyEx(maps.item, cv2.MORPH_CLOSE, np.ones((_GAP_PX, _GAP_PX), np.uint8)))
    side = max(1, round(-closed.distance.min() / maps.zoom / 2)) | 1
    opened = cv2.morphologyEx(closed.mask, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    hull = cv2.convexHull(cv2.findNonZero(opened))
    return replace(maps, item=cv2.fillConvexPoly(np.zeros_like(opened), hull, [255]))


def _edge(face: Array, reach: int) -> float:
    """The column of the new edge that is nearest to the mask's left side, which is at `reach`.

    Each pixel holds its colour now and in the empty view.
    """
    rows = face[len(face) // 4 : 3 * len(face) // 4]
    now, before = np.moveaxis(np.diff(np.log(rows[:, : 2 * reach]), axis=1), 2, 0)
    # In logarithms, an edge of the empty view cancels in shade too.
    new = np.linalg.norm(now - before, axis=-1) / (np.linalg.norm(now, axis=-1) + 1e-3)
    steepness = np.linalg.norm(np.diff(rows[:, : 2 * reach, 0], axis=1), axis=-1)
    strength = np.pad(np.median(steepness * np.minimum(new, 1), axis=0), 1)
    left, right = np.roll(strength, 1), np.roll(strength, -1)
    places = np.arange(len(strength)) + (right - left) / (left + strength + right + 1e-6)
    peaks = (strength >= left) & (strength > right)
    nearness = np.exp(-np.square((places - 0.5 - reach - _MASK_SPILL_PX) / (_NEAR_SHARE * reach)))
    merit = peaks * np.minimum(strength, _CLEAR_EDGE) * nearness
    best = int(merit.argmax().clip(1))
    return float(places[best] - 0.5)
