"""Tells two items that touch from one, even where together they make a perfect box."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from pickcell.arrays import Array
from pickcell.cuboid import Cuboid
from pickcell.detection.maps import LIKELY
from pickcell.detection.views import OutlinedView
from pickcell.sizing.edges import EdgeImage

_SURE_SCORE = 0.5
_NESTED = 0.8
"""A detection that has this share of its box in a better one's is a part of the same item."""
_LEAST_PIECE = 0.06
"""Of the mask."""
_LEAST_SEAM = 0.2
"""Pixels of seam for each pixel of the outline."""
_SQUAREST = 0.2
"""The cosine of the flattest angle at which a camera still sees a face."""
_ALONG_SEAM = np.linspace(-0.92, 0.92, 24)
_RIM_PX = 5
_SURE_SEAM, _LIKELY_SEAM, _CLEAR_LINE = 0.45, 0.22, 4


@dataclass(frozen=True)
class Ring:
    """The evidence that a plane cuts the box in two, from the line that it would leave around it."""

    seam: float
    """The network's mean chance of a seam along it."""
    line: float
    """The change of colour per pixel across it that three quarters of it reach on every face."""


def shows_several(views: list[OutlinedView]) -> bool:
    """Whether two views each show more than one item."""
    return sum(count_detected(view) > 1 for view in views) >= 2 or sum(count_pieces(view) > 1 for view in views) >= 2


def hints_at_several(views: list[OutlinedView], *, carton: bool) -> bool:
    """For what is no box. A carton that is none is probably two, so then one view's word is enough."""
    hints = sum(count_detected(view) > 1 or count_pieces(view) > 1 or _has_seam(view) for view in views)
    return hints >= (1 if carton else 2)


def _has_seam(view: OutlinedView) -> bool:
    return bool(np.count_nonzero(view.maps.seam > LIKELY) > _LEAST_SEAM * len(view.maps.outline))


def is_cut_in_two(images: list[EdgeImage], box: Cuboid) -> bool:
    return any(
        ring.seam > _SURE_SEAM or (ring.seam > _LIKELY_SEAM and ring.line > _CLEAR_LINE) for ring in rings(images, box)
    )


def count_detected(view: OutlinedView) -> int:
    """How many items the detector is sure of."""
    kept: list[Array] = []
    for box in (np.array(found.box) for found in view.detections if found.score >= _SURE_SCORE):
        if all(_overlap(box, other) < _NESTED for other in kept):
            kept.append(box)
    return len(kept)


def count_pieces(view: OutlinedView) -> int:
    """Into how many pieces its seams cut the mask."""
    areas = np.bincount(view.maps.pieces()[1].ravel())[1:]
    return int(np.count_nonzero(areas > _LEAST_PIECE * areas.sum()))


def rings(images: list[EdgeImage], box: Cuboid) -> list[Ring]:
    """Across each axis of the box, the likeliest."""
    found = []
    step = max(image.metres_per_pixel for image in images)
    for axis in range(3):
        count = int(box.size[axis] / step) - 2 * _RIM_PX
        places = np.linspace(-1, 1, max(count, 0)) * count * step / box.size[axis]
        faces = [face for face in product(set(range(3)) - {axis}, (-1, 1)) if face != (2, -1)]
        seen = [_across_face(images, box, axis, places, face) for face in faces] if count > 4 else []
        if len(rows := [row for row in seen if row is not None]) >= 2:
            seams, lines = np.array(rows).transpose(1, 0, 2)
            seam, line = seams.mean(axis=0), lines.min(axis=0)
            best = int((seam * np.sqrt(line + 1)).argmax())
            found.append(Ring(float(seam[best]), float(line[best])))
    return found


def _across_face(images: list[EdgeImage], box: Cuboid, axis: int, places: Array, face: tuple[int, int]) -> Array | None:
    """The seam and the line at each place, from the camera that sees the face best. None if no camera does."""
    normal, side = face
    outward = side * box.rotation[:, normal]
    middle = box.centre + outward * box.size[normal] / 2
    towards = np.array([image.camera.position - middle for image in images])
    squareness = towards @ outward / np.linalg.norm(towards, axis=1)
    if squareness.max() < _SQUAREST:
        return None
    image, half_sides = images[int(squareness.argmax())], (box.rotation * box.size / 2).T
    pixels = image.project(
        middle + places[:, None, None] * half_sides[axis] + np.outer(_ALONG_SEAM, half_sides[3 - axis - normal])
    )
    colours = cv2.remap(image.pixels, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steepness = cv2.dilate(np.linalg.norm(np.gradient(colours, axis=0), axis=2), np.ones((5, 1), np.uint8))
    return np.array([image.seam_at(pixels).mean(axis=1), np.sort(steepness, axis=1)[:, len(_ALONG_SEAM) // 4]])


def _overlap(a: Array, b: Array) -> float:
    common = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return float(common / min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()))
