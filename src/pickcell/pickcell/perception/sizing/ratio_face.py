"""For the ratio method, finds the four edges of the one face that a camera sees of a box square in front of it."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.config.rig import Face
from pickcell.core.arrays import Array, Image
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.views import OutlinedView

_GAP_KERNEL = np.ones((9, 9), np.uint8)
"""Fills the gaps in a mask where tape has the table's colour."""
_MIN_FILL_SHARE = 0.9
"""Of the rectangle around an outline. A disc fills 0.79."""
_CHORDS_PER_OUTLINE = 16
_SIDE_PERCENTILES = (3, 97)
"""A side is a quarter of the outline or so, and the few points that reach further are the mask's raggedness."""

# An edge is searched within the greater of these two from the mask's side.
_MIN_RANGE_PX = 6
_RANGE_MASK_PX = 4
_NEAR_RANGE_SHARE = 0.5
"""The width of the Gaussian weight that favours the nearer edges."""
_MASK_SPILL_PX = 1
"""A mask reaches this far past the edge."""
_CLEAR_GRADIENT_LEVELS_PER_PX = 15
"""A stronger edge scores no more."""
_BLACK_OFFSET_LEVELS = 5
"""Added to the colours before taking their logarithm."""


def find_face(view: OutlinedView, frame_size: tuple[int, int], empty: Image) -> Face:
    """Raises `RefusalError` unless the mask is one rectangle."""
    body = _convex_body(view.maps)
    outline = body.outline.astype(np.float32)
    _, sides, _ = cv2.minAreaRect(outline)
    filled_px = np.count_nonzero(body.mask & view.maps.mask) * view.maps.scale.prod()
    if filled_px <= _MIN_FILL_SHARE * np.prod(sides):
        raise RefusalError(Reason.NOT_A_BOX, f"the {view.name} view does not show one rectangle")

    turn_deg = _turn_deg(outline)
    frame_width, frame_height = frame_size
    upright_from_frame = cv2.getRotationMatrix2D((frame_width / 2, frame_height / 2), turn_deg, 1)
    upright_outline = cv2.transform(outline[None], upright_from_frame)[0]
    low, high = np.percentile(upright_outline, _SIDE_PERCENTILES, axis=0).round().astype(int)
    range_px = max(_MIN_RANGE_PX, round(_RANGE_MASK_PX * view.maps.zoom))

    patch_from_crop = upright_from_frame.copy()
    patch_from_crop[:, 2] += upright_from_frame[:, :2] @ view.origin - low + range_px
    patch_size = (high - low + 2 * range_px + 1).tolist()
    patch = _warped_pair(view, empty, patch_from_crop, patch_size)

    # Each side in turn is made the patch's left side.
    left = low[0] + _inset_px(patch, range_px)
    top = low[1] + _inset_px(patch.swapaxes(0, 1), range_px)
    right = high[0] - _inset_px(patch[:, ::-1], range_px)
    bottom = high[1] - _inset_px(patch[::-1].swapaxes(0, 1), range_px)
    return Face(turn_deg=round(turn_deg, 2), edges=np.round([left, top, right, bottom], 2).tolist())


def _convex_body(maps: Maps) -> Maps:
    """The convex hull of the mask without the corner frame, which is thinner than any box."""
    closed = replace(maps, item=cv2.morphologyEx(maps.item, cv2.MORPH_CLOSE, _GAP_KERNEL))
    inscribed_radius_px = -closed.distance.min() / maps.zoom
    kernel_px = round(inscribed_radius_px / 2)
    odd_kernel_px = max(1, kernel_px) | 1
    opened = cv2.morphologyEx(closed.mask, cv2.MORPH_OPEN, np.ones((odd_kernel_px, odd_kernel_px), np.uint8))
    hull = cv2.convexHull(cv2.findNonZero(opened))
    return replace(maps, item=cv2.fillConvexPoly(np.zeros_like(opened), hull, [255]))


def _turn_deg(outline: Array) -> float:
    """The median direction of the outline's chords, within 45° of the image's axes."""
    x, y = (outline - np.roll(outline, len(outline) // _CHORDS_PER_OUTLINE, axis=0)).T
    directions_deg = np.degrees(np.arctan2(y, x))
    return float(np.median((directions_deg + 45) % 90 - 45))


def _warped_pair(view: OutlinedView, empty: Image, matrix: Array, size: list[int]) -> Array:
    """By row, column, image and channel: the crop and the same part of the empty view, warped alike."""
    x, y = view.origin
    height, width = view.crop.shape[:2]
    empty_crop = empty[y : y + height, x : x + width]
    warped = [cv2.warpAffine(crop, matrix, size, borderMode=cv2.BORDER_REPLICATE) for crop in (view.crop, empty_crop)]
    return np.stack(warped, axis=2) + np.float32(_BLACK_OFFSET_LEVELS)


def _inset_px(patch: Array, range_px: int) -> float:
    """How far the face's edge is right of the mask's left side, which is in the column `range_px`.

    Edges that the empty view has too do not count.
    """
    middle_half = patch[len(patch) // 4 : 3 * len(patch) // 4]
    strip = middle_half[:, : 2 * range_px]
    # In logarithms, an edge of the empty view cancels in shade too.
    now, before = np.moveaxis(np.diff(np.log(strip), axis=1), 2, 0)
    novelty = np.linalg.norm(now - before, axis=-1) / (np.linalg.norm(now, axis=-1) + 1e-3)
    gradients = np.linalg.norm(np.diff(strip[:, :, 0], axis=1), axis=-1)
    profile = np.pad(np.median(gradients * np.minimum(novelty, 1), axis=0), 1)

    left = np.roll(profile, 1)
    right = np.roll(profile, -1)
    centroids = np.arange(len(profile)) + (right - left) / (left + profile + right + 1e-6)
    columns = centroids - 0.5
    is_peak = (profile >= left) & (profile > right)
    nearness = np.exp(-np.square((columns - range_px - _MASK_SPILL_PX) / (_NEAR_RANGE_SHARE * range_px)))
    scores = np.where(is_peak, np.minimum(profile, _CLEAR_GRADIENT_LEVELS_PER_PX) * nearness, 0)
    best = int(scores.argmax().clip(1))
    return float(columns[best]) - range_px
