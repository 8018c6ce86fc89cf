"""Segments one camera's frames from coarse to fine: a glance at the whole frame, and then a close-up of the item."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.detector import Detector, Pose
from pickcell.perception.detection.empty_view import by_colour, with_what_is_new, without_background
from pickcell.perception.detection.maps import Maps, bounds_of
from pickcell.perception.detection.resampling import picture_of, resampled_like
from pickcell.perception.detection.views import widened

_CLOSE_UP_SIDE_PX = 176
_LARGER_CLOSE_UP_SIDE_PX = 208
_CONTEXT_SHARE = 0.25
"""A close-up takes in this share of the item's longer side all around it."""
_WIDER_CONTEXT_SHARE = 0.45
"""With more of the table in sight, a plain bag is less often taken for the table under its label."""
_MIN_WINDOW_PX = 112
"""A smaller one would be enlarged until its print looks like separate things."""
_WINDOW_ALIGNMENT_PX = 8
"""Sides that can be halved are shrunk faster."""
_WINDOW_BORDER_MASK_PX = 3

_UNSURE_PROBABILITY_BYTES = (40, 215)
_MAX_UNSURE_BAND_PX = 3.5
"""The mean width of the band around an outline in which the network is unsure."""
_MIN_PATCH_SHARE = 0.03
"""A patch that is smaller than this share of the largest is an error."""
_TOUCHING_KERNEL = np.ones((5, 5), np.uint8)
_OVERHEAD_TILT_COSINE = 0.95
"""Within this tilt a camera looks down, so that its image has no up."""
_MAX_FOOTPRINT_POINTS = 200
_TABLE_DIRECTIONS = np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)])


class Segmentation(NamedTuple):
    detections: list[Detection]
    maps: Maps


class Outliner:
    def __init__(self, detector: Detector, camera: Camera, empty: Image | None = None, *, ratio: bool = False) -> None:
        self._detector = detector
        self._camera = camera
        self._whole = (0, 0, camera.width, camera.height)
        self._empty = empty
        self._ratio = ratio
        # How much each of the camera's axes points up.
        right, down, ahead = camera.table_from_camera[2]
        self._overhead = bool(-ahead > _OVERHEAD_TILT_COSINE)
        self._turns = 0 if self._overhead else int(np.argmax([-down, right, down, -right]))
        """The quarter turns that stand the image upright, as the network's training photos were."""

    def glance(self, frame: Image, side: int) -> Maps:
        """The maps of the whole frame, scaled to about `side` pixels square."""
        maps = self._detector.maps(frame, self._whole, Pose(side, self._turns))
        if self._ratio and self._empty is not None:
            return self._with_empty_view(frame, self._empty, maps)
        return maps

    def outline(self, frame: Image, glance: Maps, footprint: Array) -> Segmentation:
        """What stands on the points `footprint` of the table. The mask is blank if this camera sees nothing there."""
        foot = self._pixels_of(footprint)
        rough = _touching(glance, foot).outline
        poses = [Pose(_CLOSE_UP_SIDE_PX, self._turns)]
        if len(rough):
            detections, maps = self._detector.look(frame, self._window(rough), poses, glance)
        else:
            detections, maps = self._detector.look(frame, self._window(foot), poses)
        return Segmentation(detections, _touching(maps, foot))

    def is_doubtful(self, maps: Maps) -> bool:
        """Whether the outline is vague, or runs out of its window."""
        unsure_px = cv2.countNonZero(cv2.inRange(maps.item, *_UNSURE_PROBABILITY_BYTES))
        return unsure_px > _MAX_UNSURE_BAND_PX * len(maps.outline) or self._outgrows_window(maps)

    def outline_again(self, frame: Image, glance: Maps, footprint: Array, first: Maps) -> Segmentation:
        """The slower second pass around the `first` outline, with test-time augmentation and any empty view."""
        foot = self._pixels_of(footprint)
        rough = _touching(glance, foot).outline
        window = self._window(np.vstack([rough, first.outline]))
        poses = [Pose(_CLOSE_UP_SIDE_PX, self._turns, mirrored=True), Pose(_LARGER_CLOSE_UP_SIDE_PX, self._turns)]
        wider = glance if len(rough) else None
        return self._look_closely(frame, window, poses, foot, wider)

    def outline_afresh(self, frame: Image, footprint: Array, earlier: Maps, span_m: float) -> Segmentation:
        """The third pass, which shares little with the others: no glance, full contrast, and every quarter turn.

        The `earlier` mask may hold only a label, so the window has room for an item that is `span_m` across.
        """
        foot = self._pixels_of(footprint)
        room = self._camera.project(footprint.mean(axis=0) + span_m / 2 * _TABLE_DIRECTIONS)
        window = self._window(np.vstack([foot, room, earlier.outline]), _WIDER_CONTEXT_SHARE)
        poses = [
            Pose(_LARGER_CLOSE_UP_SIDE_PX, (self._turns + turns) % 4, mirrored=bool(turns % 2), full_contrast=True)
            for turns in range(4)
        ]
        return self._look_closely(frame, window, poses, foot)

    def on_footprint(self, maps: Maps, footprint: Array) -> Maps:
        return _touching(maps, self._pixels_of(footprint))

    def _look_closely(
        self, frame: Image, window: tuple[int, ...], poses: list[Pose], foot: Array, wider: Maps | None = None
    ) -> Segmentation:
        detections, maps = self._detector.look(frame, window, poses, wider)
        if self._empty is not None:
            maps = self._with_empty_view(frame, self._empty, maps)
        return Segmentation(detections, _touching(maps, foot))

    def _with_empty_view(self, frame: Image, empty: Image, maps: Maps) -> Maps:
        now = picture_of(frame, maps)
        before = resampled_like(empty, maps)
        if self._ratio:
            return by_colour(now, before, maps, overhead=self._overhead)
        return with_what_is_new(now, before, without_background(now, before, maps))

    def _pixels_of(self, footprint: Array) -> Array:
        stride = 1 + len(footprint) // _MAX_FOOTPRINT_POINTS
        return self._camera.project(footprint[::stride])

    def _window(self, points: Array, context_share: float = _CONTEXT_SHARE) -> tuple[int, ...]:
        x0, y0, x1, y1 = self._within_frame(bounds_of(points))
        sides = (x1 - x0, y1 - y0)
        margins = [max(context_share * max(sides), (_MIN_WINDOW_PX - side) / 2) for side in sides]
        bounds = widened((x0, y0, x1, y1), *margins)
        aligned = [_WINDOW_ALIGNMENT_PX * round(side / _WINDOW_ALIGNMENT_PX) for side in bounds]
        return tuple(int(side) for side in self._within_frame(aligned))

    def _within_frame(self, bounds: Sequence[float]) -> list[float]:
        limits = 2 * (self._camera.width, self._camera.height)
        return [min(max(side, 0), limit) for side, limit in zip(bounds, limits, strict=True)]

    def _outgrows_window(self, maps: Maps) -> bool:
        """Whether the mask reaches a side of its window that is not the frame's."""
        return any(
            window_side != frame_side and abs(mask_side - window_side) < _WINDOW_BORDER_MASK_PX * maps.zoom
            for mask_side, window_side, frame_side in zip(maps.bounds, maps.window, self._whole, strict=True)
        )


def _touching(maps: Maps, pixels: Array) -> Maps:
    """Only the patches of the mask that these pixels of the frame lie on or beside."""
    # The label 0 is the background.
    label_count, patch_labels = cv2.connectedComponents(maps.mask)
    has_one_patch = label_count == 2
    if has_one_patch and maps.at(maps.mask, pixels).any():
        return maps

    # Patches that nearly touch form one group.
    _, group_labels = cv2.connectedComponents(cv2.dilate(maps.mask, _TOUCHING_KERNEL))
    group_is_touched = np.bincount(maps.at(group_labels, pixels), minlength=group_labels.max() + 1) > 0
    in_touched_group = np.take(group_is_touched, group_labels.astype(np.intp))
    keep = np.bincount(patch_labels[in_touched_group], minlength=label_count) > 0
    keep[0] = False
    areas = np.where(keep, np.bincount(patch_labels.ravel()), 0)
    keep &= areas > _MIN_PATCH_SHARE * areas.max()
    if keep[1:].all():
        return maps
    return maps.only(np.take(keep, patch_labels.astype(np.intp)))
