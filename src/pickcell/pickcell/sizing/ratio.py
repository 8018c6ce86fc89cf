"""The EODNet paper's ratio method: sizes from pixel lengths and a standard part, with no calibrated camera."""

from collections.abc import Mapping

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.cuboid import Cuboid
from pickcell.detection.change import CHANGED, SHADED, exposed
from pickcell.detection.views import View
from pickcell.errors import RefusalError, Status
from pickcell.rig.files import Face, StandardPart

_MOST_TURN_DEG = 2
_MOST_GAP_M = 0.012
"""From the frame, which at a camera distance of 1.5 m costs under 1 %."""
_MOST_DISAGREEMENT = 0.03
_FOOT_M = 0.005
"""Of the front face, which may be lost in its shadow."""
_SIGMA_SHARE = 0.008


def by_ratio(standard: StandardPart, views: list[View], empty: Mapping[str, Image]) -> tuple[Cuboid, Array]:
    """The box, about the frame's corner, and the standard deviations of its sides."""
    faces = {view.name: find_face(view, empty[view.name]) for view in views}
    part_length, _, part_height = np.divide(standard.size_mm, 1000)
    r = part_length / standard.rear.width
    right = standard.corner == "right"
    gaps = (
        (faces["rear"].edges[0 if right else 2] - standard.rear.edges[0 if right else 2]) * r,
        *np.subtract(faces["top"].edges, standard.top.edges)[[2 if right else 0, 1]] * part_length / standard.top.width,
    )
    if np.abs(gaps).max() > _MOST_GAP_M or abs(faces["top"].turn_deg - standard.top.turn_deg) > _MOST_TURN_DEG:
        raise RefusalError(Status.OUT_OF_RANGE, "the box is not in the corner: push it against both sides of the frame")

    # The frame hides the foot of the rear face, so its height counts from where the standard part stood.
    height_px = standard.rear.edges[1] + part_height / r - faces["rear"].edges[1]
    length = faces["rear"].width * r
    width = length / (faces["top"].width / faces["top"].height)
    height = length / (faces["rear"].width / height_px)
    if abs(length * faces["front"].height / faces["front"].width - height) > _MOST_DISAGREEMENT * height + _FOOT_M:
        raise RefusalError(Status.UNRELIABLE, "the front and the rear view show different shapes")
    box = Cuboid(length / (-2 if right else 2), -width / 2, 0, length, width, height).canonical()
    return box, np.hypot(_SIGMA_SHARE * box.size, r / 4)


def find_face(view: View, empty: Image) -> Face:
    """The one face that a camera sees of a box square in front of it."""
    refusal = RefusalError(Status.UNRELIABLE, f"the {view.name} view does not show one rectangle")
    # The side cameras are so low that they see shadows edge-on.
    changed: Array = view.change >= (CHANGED if view.name == "top" else SHADED)
    changed = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    if (pixels := cv2.findNonZero(changed)) is None:
        raise refusal
    _, sides, degrees = cv2.minAreaRect(pixels)
    if cv2.contourArea(hull := cv2.convexHull(pixels)) <= 0.95 * np.prod(sides):
        raise refusal
    if view.change[cv2.fillConvexPoly(np.zeros_like(changed), hull, [1]) > 0].astype(bool).mean() < 0.8:
        raise refusal

    degrees = (degrees + 45) % 90 - 45
    centre = np.array(view.change.shape[::-1]) * view.zoom / 2
    upright = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
    corners = cv2.transform((hull + 0.5) * view.zoom - 0.5, upright)[:, 0]
    reach = round(8 * view.zoom)
    low, high = np.round(corners.min(axis=0)).astype(int), np.round(corners.max(axis=0)).astype(int)
    upright[:, 2] += upright[:, :2] @ view.origin - low + reach
    size = (high - low + 2 * reach + 1).tolist()
    (x, y), (height, width) = view.origin, view.crop.shape[:2]
    both = (view.crop.astype(np.float32), exposed(empty[y : y + height, x : x + width], np.array(view.gain), view.crop))
    face = np.stack([cv2.warpAffine(image, upright, size, borderMode=cv2.BORDER_REPLICATE) for image in both], axis=2)
    inward = [
        _edge(strip, reach) - reach for strip in (face, face.swapaxes(0, 1), face[:, ::-1], face[::-1].swapaxes(0, 1))
    ]
    return Face(turn_deg=round(degrees, 2), edges=np.round([*(low + inward[:2]), *(high - inward[2:])], 2).tolist())


def _edge(face: Array, reach: int) -> float:
    """The column of the strongest new edge near the left side. Each pixel holds its colour now and before."""
    now, before = np.moveaxis(np.diff(face[len(face) // 4 : 3 * len(face) // 4, : 3 * reach // 2], axis=1), 2, 0)
    strength = np.pad(np.median(np.linalg.norm([now, now - before], axis=-1).min(axis=0), axis=0), 1)
    # The change map may miss a faint strip of the face, but spills over it only a little; further in is print.
    left, right = np.roll(strength, 1), np.roll(strength, -1)
    places = np.arange(len(strength)) + (right - left) / (left + strength + right + 1e-6)
    inward, peaks = (places / reach - 1.1) * 2, (strength >= left) & (strength > right)
    merit = peaks * np.minimum(strength, 12) * np.exp(-np.square(np.where(inward > 0, 2, 0.6) * inward))
    return float(places[merit.argmax().clip(1)] - 0.5)
