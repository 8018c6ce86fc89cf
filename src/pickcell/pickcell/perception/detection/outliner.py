"""Runs EODNet on one camera's frames: a glance at the whole frame, and then a close look at the item."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.detector import Detector, Pose
from pickcell.perception.detection.empty_view import by_colour, with_what_is_new, without_background
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.views import around

_CLOSE_SIDE = 176
_SECOND_PASS = ((176, True), (208, False))
"""Sides, and whether the picture is mirrored."""
_CONTEXT = 0.25
"""The close look takes in this share of the item's longer side all around it."""
_LEAST_WINDOW_PX = 112
"""A smaller one would be enlarged until its print looks like separate things."""
_MOST_DOUBT_PX = 3.5
"""The mean width of the band around an outline in which the network is unsure."""
_UNSURE = (40, 215)
_SPECK = 0.03
"""A patch that is smaller than this share of the largest is an error."""
_OVERHEAD = 0.95
"""The cosine of the tilt within which a camera looks down, so that its image has no up."""
_FOOTPRINT_POINTS = 200
Look = tuple[list[Detection], Maps]


class Outliner:
    def __init__(self, detector: Detector, camera: Camera, empty: Image | None = None, *, ratio: bool = False) -> None:
        self._detector, self._camera, self._empty = detector, camera, empty
        self._ratio = ratio
        right, down, ahead = camera.table_from_camera[2]
        self._overhead = bool(-ahead > _OVERHEAD)
        self._turns = 0 if self._overhead else int(np.argmax([-down, right, down, -right]))
        """The quarter turns that stand the image upright, as the network's training photos were."""

    def glance(self, frame: Image, side: int) -> Maps:
        whole = (0, 0, self._camera.width, self._camera.height)
        maps = self._detector.maps(frame, whole, Pose(side, self._turns))
        if self._ratio and self._empty is not None:
            return by_colour(frame, self._empty, maps, overhead=self._overhead)
        return maps

    def outline(self, frame: Image, glance: Maps, footprint: Array) -> Look:
        """What stands on the points `footprint` of the table. The mask is blank if this camera sees nothing there."""
        foot = self._pixels_of(footprint)
        rough = _touching(glance, foot).outline
        poses = [Pose(_CLOSE_SIDE, self._turns)]
        if len(rough):
            detections, maps = self._detector.look(frame, self._window(rough), poses, glance)
        else:
            detections, maps = self._detector.look(frame, self._window(foot), poses)
        return detections, _touching(maps, foot)

    def is_doubtful(self, maps: Maps) -> bool:
        """Whether the outline is vague, or runs out of its window."""
        unsure = cv2.countNonZero(cv2.inRange(maps.item, *_UNSURE))
        return unsure > _MOST_DOUBT_PX * len(maps.outline) or self._outgrows(maps)

    def outline_again(self, frame: Image, glance: Maps, footprint: Array, first: Maps) -> Look:
        """The slower second pass, around the `first` outline. It takes the empty view's help if there is one."""
        foot = self._pixels_of(footprint)
        rough = _touching(glance, foot).outline
        window = self._window(np.vstack([rough, first.outline]))
        poses = [Pose(side, self._turns, mirrored) for side, mirrored in _SECOND_PASS]
        detections, maps = self._detector.look(frame, window, poses, glance if len(rough) else None)
        if self._empty is not None and self._ratio:
            maps = by_colour(frame, self._empty, maps, overhead=self._overhead)
        elif self._empty is not None:
            maps = with_what_is_new(frame, self._empty, without_background(frame, self._empty, maps))
        return detections, _touching(maps, foot)

    def on_footprint(self, maps: Maps, footprint: Array) -> Maps:
        return _touching(maps, self._pixels_of(footprint))

    def _pixels_of(self, footprint: Array) -> Array:
        return self._camera.project(footprint[:: 1 + len(footprint) // _FOOTPRINT_POINTS])

    def _window(self, points: Array) -> tuple[int, ...]:
        size = np.array([self._camera.width, self._camera.height])
        points = points.clip(0, size)
        sides = np.ptp(points, axis=0)
        margin = np.maximum(_CONTEXT * sides.max(), (_LEAST_WINDOW_PX - sides) / 2)
        # Sides that can be halved are shrunk faster.
        return tuple((8 * np.round(around(points, margin) / 8)).clip(0, np.tile(size, 2)).astype(int).tolist())

    def _outgrows(self, maps: Maps) -> bool:
        """Whether the mask reaches a side of its window that is not the frame's."""
        frame = (0, 0, self._camera.width, self._camera.height)
        near = np.abs(around(maps.outline, 0) - maps.window) < 3 * maps.zoom
        return bool((near & np.not_equal(maps.window, frame)).any())


def _touching(maps: Maps, pixels: Array) -> Maps:
    """Only the patches of the mask that these pixels of the frame lie on or beside."""
    count, patches = cv2.connectedComponents(maps.mask)
    if count == 2 and maps.at(maps.mask, pixels).any():
        return maps
    _, numbers = cv2.connectedComponents(cv2.dilate(maps.mask, np.ones((5, 5), np.uint8)))
    touched = np.bincount(maps.at(numbers, pixels), minlength=numbers.max() + 1) > 0
    kept = np.bincount(patches[np.take(touched, numbers.astype(np.intp))], minlength=count) > 0
    kept[0] = False
    areas = np.bincount(patches.ravel()) * kept
    kept &= areas > _SPECK * areas.max()
    return maps if kept[1:].all() else maps.only(np.take(kept, patches.astype(np.intp)))
