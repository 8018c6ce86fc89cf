"""The EODNet paper's ratio method: sizes from pixel lengths and a standard part, with no calibrated camera."""

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.views import OutlinedView
from pickcell.errors import Reason, RefusalError
from pickcell.rig.camera import Camera
from pickcell.rig.files import Face, StandardPart
from pickcell.sizing.measurement import Measurement

_MOST_TURN_DEG = 2
_MOST_GAP_M = 0.012
"""From the frame, which at a camera distance of 1.5 m costs under 1 %."""
_MOST_DISAGREEMENT = 0.03
_FOOT_M = 0.005
"""Of the front face, which may be lost in its shadow."""
_SIGMA_SHARE = 0.008
_LEAST_FILL = 0.9
"""Of the rectangle around an outline. A disc fills 0.79."""


def by_ratio(standard: StandardPart, cameras: dict[str, Camera], views: list[OutlinedView]) -> Measurement:
    """The table frame starts in the frame's corner."""
    faces = {view.name: find_face(view, (cameras[view.name].width, cameras[view.name].height)) for view in views}
    part_length, _, part_height = np.divide(standard.size_mm, 1000)
    r = part_length / standard.rear.width
    right = standard.corner == "right"
    gaps = (
        (faces["rear"].edges[0 if right else 2] - standard.rear.edges[0 if right else 2]) * r,
        *np.subtract(faces["top"].edges, standard.top.edges)[[2 if right else 0, 1]] * part_length / standard.top.width,
    )
    if np.abs(gaps).max() > _MOST_GAP_M or abs(faces["top"].turn_deg - standard.top.turn_deg) > _MOST_TURN_DEG:
        raise RefusalError(
            Reason.NOT_IN_CORNER, "the box is not in the corner: push it against both sides of the frame"
        )

    # The frame hides the foot of the rear face, so its height counts from where the standard part stood.
    height_px = standard.rear.edges[1] + part_height / r - faces["rear"].edges[1]
    length = faces["rear"].width * r
    width = length / (faces["top"].width / faces["top"].height)
    height = length / (faces["rear"].width / height_px)
    if abs(length * faces["front"].height / faces["front"].width - height) > _MOST_DISAGREEMENT * height + _FOOT_M:
        raise RefusalError(Reason.NOT_A_BOX, "the front and the rear view show different shapes")
    # The top image has +x to its right and +y at its top.
    x, y = length / (-2 if right else 2) + gaps[1], -width / 2 - gaps[2]
    box = Cuboid(
        float(x), float(y), np.radians(standard.top.turn_deg - faces["top"].turn_deg), length, width, height
    ).canonical()
    return Measurement(box, tuple(np.hypot(_SIGMA_SHARE * box.size, r / 4).tolist()), cup_diameter=box.width)


def find_face(view: OutlinedView, frame_size: tuple[int, int]) -> Face:
    """The one face that a camera sees of a box square in front of it."""
    outline = view.maps.outline.astype(np.float32)
    _, sides, degrees = cv2.minAreaRect(outline)
    if cv2.contourArea(cv2.convexHull(outline)) <= _LEAST_FILL * np.prod(sides):
        raise RefusalError(Reason.NOT_A_BOX, f"the {view.name} view does not show one rectangle")

    degrees = _turn_deg(outline)
    upright = cv2.getRotationMatrix2D((frame_size[0] / 2, frame_size[1] / 2), degrees, 1)
    # A side is a quarter of the outline or so, and the few points that reach further are the mask's raggedness.
    low, high = np.percentile(cv2.transform(outline[None], upright)[0], (3, 97), axis=0).round().astype(int)
    reach = max(6, round(5 * view.maps.zoom))
    upright[:, 2] += upright[:, :2] @ view.origin - low + reach
    size = (high - low + 2 * reach + 1).tolist()
    face = cv2.warpAffine(view.crop.astype(np.float32), upright, size, borderMode=cv2.BORDER_REPLICATE)
    strips = (face, face.swapaxes(0, 1), face[:, ::-1], face[::-1].swapaxes(0, 1))
    inward = [_edge(strip, reach) - reach for strip in strips]
    return Face(turn_deg=round(degrees, 2), edges=np.round([*(low + inward[:2]), *(high - inward[2:])], 2).tolist())


def _turn_deg(outline: Array) -> float:
    """The median direction of the outline's chords, within 45° of the image's axes."""
    x, y = (outline - np.roll(outline, len(outline) // 16, axis=0)).T
    return float(np.median((np.degrees(np.arctan2(y, x)) + 45) % 90 - 45))


def _edge(face: Array, reach: int) -> float:
    """The column of the clear edge that is nearest to the mask's left side, which is at `reach`."""
    steps = np.diff(face[len(face) // 4 : 3 * len(face) // 4, : 2 * reach], axis=1)
    strength = np.pad(np.median(np.linalg.norm(steps, axis=-1), axis=0), 1)
    left, right = np.roll(strength, 1), np.roll(strength, -1)
    places = np.arange(len(strength)) + (right - left) / (left + strength + right + 1e-6)
    peaks = (strength >= left) & (strength > right)
    merit = peaks * np.minimum(strength, 12) * np.exp(-np.square(2 * (places - 0.5 - reach) / reach))
    return float(places[merit.argmax().clip(1)] - 0.5)
