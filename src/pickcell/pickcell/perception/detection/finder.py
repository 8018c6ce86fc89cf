"""The first stage of an inspection: EODNet finds what stands in the zone, and outlines it in each view."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera_names import FEWEST_CAMERAS
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.detection import plane_sweep
from pickcell.perception.detection.agreement import parallax_px
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.footprints import Table
from pickcell.perception.detection.hands import hand_in_zone
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.passes import Passes
from pickcell.perception.detection.table_plane import lies_flat
from pickcell.perception.detection.views import OutlinedView, View

_GLANCE_SIDES_PX = (160, 448)
"""A whole frame is scaled to about this many pixels square, and to the second if that shows no item."""
_MAX_FOOTPRINTS = 4
_SAME_ITEM_VIEWS = 2
"""A footprint that lies behind an item in this many views is only another part of that item."""
_ENOUGH_VIEWS = 3
_MIN_FIELD_SHARE = 0.4
"""A camera whose field of view is narrower than this share of the rig's median gives only barcodes."""
_SURE_SCORE = 0.5
_MIN_VISIBLE_FOOTPRINT_SHARE = 0.5
_MAX_BORDER_SHARE = 0.05
"""With less of an outline on the frame's border, and no view to spare, the size stage decides."""

# Of the least length and the least height that the rig measures. What is smaller is no item.
_MIN_LENGTH_SHARE = 0.8
_MIN_HEIGHT_SHARE = 0.6
_STANDING_PARALLAX_MASK_PX = 8
"""With more parallax, a thing is surely not flat."""
_MIN_PARALLAX_MASK_PX = 2
_MAX_SCRAP_M = 0.11
"""The masks of scraps are vague, and can show parallax that is not there."""
_FLAT_HEIGHTS_M = np.arange(-6, 25, 1.5) / 1000

_BLIND_CONTRAST_LEVELS = 6
"""A frame whose brightest and darkest parts differ by less shows nothing, unless it is a plain table."""
_PLAIN_TABLE_LEVELS = (20, 250)
_SAMPLED_ROWS = 64
_THUMBNAIL_SIZE_PX = (32, 32)


class _Item(NamedTuple):
    footprint: Array
    views: list[OutlinedView]


class ItemFinder:
    def __init__(self, rig: Rig, detector: Detector) -> None:
        self._rig = rig
        self._cameras = {name: rig.cameras[name] for name in _wide_cameras(rig)}
        self._pixel_m = {name: camera.metres_per_pixel(rig.focus) for name, camera in self._cameras.items()}
        self._table = Table(self._cameras, rig.focus, rig.zone)
        self._passes = Passes(rig, self._cameras, detector)

    def __call__(self, images: Mapping[str, Image]) -> list[View]:
        """A view for each camera, those that outline the item first. Raises `RefusalError` unless there is one item."""
        for name, image in images.items():
            self._rig.check_size(name, image, f"the {name} frame")
        for name in self._cameras:
            _check_not_blind(name, images[name])
        for side in _GLANCE_SIDES_PX:
            glances = self._passes.glances(images, side)
            if hand_in_zone(self._table, self._cameras, images, glances):
                raise RefusalError(Reason.HAND_IN_ZONE, "a hand or a sleeve is in the zone")
            items = self._items_on(images, glances, self._table.footprints(glances))
            if len(items) > 1:
                raise RefusalError(Reason.SEVERAL_ITEMS, "more than one item is in the zone")
            if items:
                break
        item = items[0] if items else self._item_missed_in_one_glance(images, glances)
        views = self._passes.redrawn_if_inconsistent(images, item.views, item.footprint)
        return self._with_other_cameras(images, views)

    def _items_on(self, images: Mapping[str, Image], glances: dict[str, Maps], footprints: list[Array]) -> list[_Item]:
        items: list[_Item] = []
        for footprint in footprints[:_MAX_FOOTPRINTS]:
            occluded = self._occluded_cameras(items, footprint)
            if len(occluded) >= _SAME_ITEM_VIEWS:
                continue
            if len(glances) == FEWEST_CAMERAS:
                usable = glances
            else:
                usable = {name: glance for name, glance in glances.items() if name not in occluded}
            views = self._passes.outlined(images, usable, footprint)
            if len(views) >= min(len(usable), _ENOUGH_VIEWS) and self._is_item(images, views):
                items.append(_Item(footprint, views))
        return items

    def _occluded_cameras(self, items: list[_Item], footprint: Array) -> set[str]:
        """The cameras that see one of these items at the footprint's centre."""
        views = [view for item in items for view in item.views]
        if not views:
            return set()
        centre = footprint.mean(axis=0)
        return {view.name for view in views if view.shows_item_at(self._cameras[view.name].project(centre))}

    def _is_item(self, images: Mapping[str, Image], views: list[OutlinedView]) -> bool:
        """False for a crumb, and for what lies flat."""
        limits = self._rig.size_range
        spans_m = [self._span_m(view) for view in views]
        if max(spans_m) < _MIN_LENGTH_SHARE * limits.least_length:
            return False
        masks = {view.name: view.maps for view in views}
        parallax = parallax_px(self._cameras, masks, enough=_STANDING_PARALLAX_MASK_PX)
        if parallax > _STANDING_PARALLAX_MASK_PX and min(spans_m) > _MAX_SCRAP_M:
            return True
        if parallax <= _STANDING_PARALLAX_MASK_PX and max(spans_m) > _MAX_SCRAP_M:
            height = plane_sweep.top_height(self._cameras, views, _FLAT_HEIGHTS_M)
            if height is not None:
                return height > _MIN_HEIGHT_SHARE * limits.least_height
        return parallax > _MIN_PARALLAX_MASK_PX and not lies_flat(self._cameras, images, views[0].name, views[0].maps)

    def _span_m(self, view: OutlinedView) -> float:
        return view.maps.span_px * self._pixel_m[view.name]

    def _item_missed_in_one_glance(self, images: Mapping[str, Image], glances: dict[str, Maps]) -> _Item:
        """Looks for an item with each camera left out in turn. If there is none, the `RefusalError` says why."""
        dispensable = list(glances) if len(glances) > FEWEST_CAMERAS else []
        for left_out in dispensable:
            others = {name: glance for name, glance in glances.items() if name != left_out}
            footprints = self._table.footprints(others)
            if not footprints:
                continue
            largest = footprints[0]
            items = self._items_on(images, glances, [largest])
            if items:
                return items[0]
            for item in self._items_on(images, others, [largest]):
                if all(_has_sure_detection(view) for view in item.views):
                    raise self._missed_by(left_out, largest)
        raise RefusalError(Reason.NO_ITEM, "nothing is in the zone")

    def _missed_by(self, name: str, footprint: Array) -> RefusalError:
        if self._cameras[name].sees(footprint).mean() < _MIN_VISIBLE_FOOTPRINT_SHARE:
            return RefusalError(Reason.OUT_OF_VIEW, f"the item is outside the {name} view")
        return RefusalError(Reason.ITEM_NOT_SEEN, f"the {name} camera does not see the item that the others see")

    def _with_other_cameras(self, images: Mapping[str, Image], views: list[OutlinedView]) -> list[View]:
        """A view that cuts the item off gives only barcodes, if enough others show it whole."""
        whole = [view for view in views if not self._is_cut_off(view)]
        if len(whole) < min(len(self._cameras), _ENOUGH_VIEWS):
            name = next(view.name for view in views if view not in whole)
            raise RefusalError(Reason.OUT_OF_VIEW, f"the item reaches past the edge of the {name} view")
        measuring = {view.name for view in whole}
        barcodes_only = [
            View(name, image, origin=(0, 0), detections=[], maps=None)
            for name, image in images.items()
            if name not in measuring
        ]
        return [*whole, *barcodes_only]

    def _is_cut_off(self, view: OutlinedView) -> bool:
        camera = self._cameras[view.name]
        has_spare_view = len(self._cameras) > _ENOUGH_VIEWS
        max_share = 0 if has_spare_view else _MAX_BORDER_SHARE
        return view.maps.share_on_border(camera.width, camera.height) > max_share


def _check_not_blind(name: str, frame: Image) -> None:
    stride = max(1, len(frame) // _SAMPLED_ROWS)
    rows = frame[::stride]
    red, green, blue, _ = cv2.mean(rows)
    darkest, brightest = _PLAIN_TABLE_LEVELS
    if darkest < (red + green + blue) / 3 < brightest:
        return
    thumbnail = cv2.resize(rows[:, ::stride], _THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA)
    if np.ptp(thumbnail, axis=(0, 1)).max() < _BLIND_CONTRAST_LEVELS:
        raise RefusalError(Reason.CAMERA_BLIND, f"the {name} camera sees nothing: is it covered, or the light off?")


def _wide_cameras(rig: Rig) -> list[str]:
    """The measuring cameras whose field of view is wide enough, and at least the two widest."""
    cameras = {name: rig.cameras[name] for name in rig.measuring}
    fields_m = {name: min(one.width, one.height) * one.metres_per_pixel(rig.focus) for name, one in cameras.items()}
    median_m = float(np.median(list(fields_m.values())))
    second_widest_m = sorted(fields_m.values())[-2]
    min_field_m = min(_MIN_FIELD_SHARE * median_m, second_widest_m)
    return [name for name, field_m in fields_m.items() if field_m >= min_field_m]


def _has_sure_detection(view: OutlinedView) -> bool:
    return any(found.score >= _SURE_SCORE for found in view.detections)
