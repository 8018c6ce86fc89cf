"""The first stage of an inspection: EODNet finds what stands in the zone, and outlines it in each view."""

from collections.abc import Mapping

import cv2
import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera_names import FEWEST_CAMERAS
from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell.perception.detection import relief
from pickcell.perception.detection.agreement import parallax_px, shared_pieces
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.empty_view import is_in_both
from pickcell.perception.detection.footprints import Table
from pickcell.perception.detection.hands import hand_in_zone
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.outliner import Look, Outliner
from pickcell.perception.detection.sunlight import without_edges_of_light
from pickcell.perception.detection.table_plane import lies_flat, without_flat_things
from pickcell.perception.detection.views import OutlinedView, View

_GLANCE_SIDES = (160, 448)
"""A whole frame is scaled to about this many pixels square, and to the second if that shows no item."""
_MOST_CANDIDATES = 4
_NARROW = 0.4
"""A camera whose field is narrower than this share of the rig's median gives only barcodes."""
_ENOUGH_VIEWS = 3
_BESIDE_PX = 4
_SURE_SCORE = 0.5
_CUT_OFF = 0.05
"""With less of an outline on the frame's border, and no view to spare, the size stage decides."""
_STANDING_PX = 8
"""With more parallax than this, in pixels of the maps, a thing is surely not flat."""
_LARGEST_SCRAP_M = 0.11
"""The masks of scraps are vague, and can show parallax that is not there."""
_FLAT_HEIGHTS_M = np.arange(-6, 25, 1.5) / 1000
_BLIND_CONTRAST = 6
"""A frame whose brightest and darkest parts differ by less shows nothing, unless it is a plain table."""
_PLAIN_TABLE = (20, 250)


class ItemFinder:
    def __init__(self, rig: Rig, detector: Detector) -> None:
        self._rig = rig
        self._cameras = {name: rig.cameras[name] for name in _wide_cameras(rig)}
        self._table = Table(self._cameras, rig.focus, rig.zone)
        self._outliners = {
            name: Outliner(detector, camera, rig.empty.get(name), ratio=bool(rig.standard_part))
            for name, camera in self._cameras.items()
        }

    def __call__(self, images: Mapping[str, Image]) -> list[View]:
        """A view for each camera, those that outline the item first. Raises `RefusalError` unless there is one item."""
        for name, image in images.items():
            self._rig.check_size(name, image, f"the {name} frame")
        for name in self._cameras:
            _check_sight(name, images[name])
        for side in _GLANCE_SIDES:
            maps = {name: outliner.glance(images[name], side) for name, outliner in self._outliners.items()}
            if hand_in_zone(self._table, self._cameras, images, maps):
                raise RefusalError(Reason.HAND_IN_ZONE, "a hand or a sleeve is in the zone")
            items = self._standing(images, maps, self._table.footprints(maps))
            if len(items) > 1:
                raise RefusalError(Reason.SEVERAL_ITEMS, "more than one item is in the zone")
            if items:
                return self._with_other_cameras(images, items[0])
        return self._with_other_cameras(images, self._seen_by_fewer(images, maps))

    def _standing(
        self, images: Mapping[str, Image], maps: dict[str, Maps], footprints: list[Array]
    ) -> list[list[OutlinedView]]:
        """The views of each thing on these footprints that is an item."""
        items: list[list[OutlinedView]] = []
        for footprint in footprints[:_MOST_CANDIDATES]:
            hidden = self._hidden(items, footprint)
            if len(hidden) >= 2:
                continue
            glances = {name: one for name, one in maps.items() if name not in hidden or len(maps) == FEWEST_CAMERAS}
            views = self._outlined(images, glances, footprint)
            if len(views) >= min(len(glances), _ENOUGH_VIEWS) and self._is_item(images, views):
                items.append(views)
        return items

    def _hidden(self, items: list[list[OutlinedView]], footprint: Array) -> set[str]:
        """The cameras that see one of these items there. If two do, the footprint is only another part of it."""
        middle = footprint.mean(axis=0)
        views = [view for item in items for view in item]
        return {view.name for view in views if view.shows_item_at(self._cameras[view.name].project(middle))}

    def _outlined(self, images: Mapping[str, Image], glances: dict[str, Maps], footprint: Array) -> list[OutlinedView]:
        """The views that show what stands on the footprint. None do if the empty views show it too."""
        looks = {name: self._outliners[name].outline(images[name], one, footprint) for name, one in glances.items()}
        first, foot = _masks(looks), footprint.mean(axis=0)
        if all(self._is_fixture(name, images[name], maps) for name, maps in first.items()):
            return []
        doubtful = [name for name in first if self._is_doubtful(name, looks[name])]
        for name in doubtful:
            looks[name] = self._outliners[name].outline_again(images[name], glances[name], footprint, first[name])
        masks = _masks(looks)
        if doubtful:
            masks = self._without_flat_things(images, masks, footprint)
        shared = shared_pieces(self._cameras, masks, foot)
        return [_view(name, images[name], looks[name][0], maps) for name, maps in shared.items() if len(maps.outline)]

    def _is_doubtful(self, name: str, look: Look) -> bool:
        """A carton is measured by its edges, so its mask may be a little off. Other items have only their masks."""
        detections, maps = look
        carton = bool(detections) and detections[0].label == "carton"
        return not carton or bool(self._rig.standard_part) or self._outliners[name].is_doubtful(maps)

    def _without_flat_things(
        self, images: Mapping[str, Image], masks: dict[str, Maps], footprint: Array
    ) -> dict[str, Maps]:
        cleaned = without_flat_things(self._cameras, images, masks)
        attached = {name: self._outliners[name].on_footprint(maps, footprint) for name, maps in cleaned.items()}
        return {name: maps for name, maps in attached.items() if len(maps.outline)}

    def _is_fixture(self, name: str, frame: Image, maps: Maps) -> bool:
        return name in self._rig.empty and is_in_both(frame, self._rig.empty[name], maps)

    def _is_item(self, images: Mapping[str, Image], views: list[OutlinedView]) -> bool:
        """False for a crumb, and for what lies flat."""
        limits, focus = self._rig.size_range, self._rig.focus
        spans = [np.ptp(v.maps.outline, axis=0).max() * self._cameras[v.name].metres_per_pixel(focus) for v in views]
        if max(spans) < 0.8 * limits.least_length:
            return False
        parallax = parallax_px(self._cameras, {view.name: view.maps for view in views}, _STANDING_PX)
        if parallax > _STANDING_PX and min(spans) > _LARGEST_SCRAP_M:
            return True
        if parallax <= _STANDING_PX and max(spans) > _LARGEST_SCRAP_M:
            height = relief.top_height(self._cameras, views, _FLAT_HEIGHTS_M)
            if height is not None:
                return height > 0.6 * limits.least_height
        return parallax > _STANDING_PX / 4 and not lies_flat(self._cameras, images, views[0].name, views[0].maps)

    def _seen_by_fewer(self, images: Mapping[str, Image], maps: dict[str, Maps]) -> list[OutlinedView]:
        """No item is in all views. This looks for one that a camera missed, and otherwise says why there is none."""
        for missing in maps if len(maps) > 2 else ():
            others = {name: one for name, one in maps.items() if name != missing}
            for footprint in self._table.footprints(others)[:1]:
                if found := self._standing(images, maps, [footprint]):
                    return found[0]
                if any(all(map(_is_sure, views)) for views in self._standing(images, others, [footprint])):
                    raise self._missed_by(missing, footprint)
        raise RefusalError(Reason.NO_ITEM, "nothing is in the zone")

    def _missed_by(self, name: str, footprint: Array) -> RefusalError:
        if self._cameras[name].sees(footprint).mean() < 0.5:
            return RefusalError(Reason.OUT_OF_VIEW, f"the item is outside the {name} view")
        return RefusalError(Reason.ITEM_NOT_SEEN, f"the {name} camera does not see the item that the others see")

    def _with_other_cameras(self, images: Mapping[str, Image], views: list[OutlinedView]) -> list[View]:
        """A view that cuts the item off gives only barcodes, if enough others show it whole."""
        whole = [view for view in views if not self._is_cut_off(view)]
        if len(whole) < min(len(self._cameras), _ENOUGH_VIEWS):
            name = next(view.name for view in views if view not in whole)
            raise RefusalError(Reason.OUT_OF_VIEW, f"the item reaches past the edge of the {name} view")
        names = {view.name for view in whole}
        return [*whole, *(View(name, images[name], (0, 0), [], None) for name in images if name not in names)]

    def _is_cut_off(self, view: OutlinedView) -> bool:
        camera = self._cameras[view.name]
        cut_off = _CUT_OFF if len(self._cameras) <= _ENOUGH_VIEWS else 0
        return view.maps.share_on_border(camera.width, camera.height) > cut_off


def _check_sight(name: str, frame: Image) -> None:
    step = max(1, len(frame) // 64)
    coarse = cv2.resize(frame[::step, ::step], (32, 32), interpolation=cv2.INTER_AREA)
    darkest, brightest = _PLAIN_TABLE
    if not darkest < coarse.mean() < brightest and np.ptp(coarse, axis=(0, 1)).max() < _BLIND_CONTRAST:
        raise RefusalError(Reason.CAMERA_BLIND, f"the {name} camera sees nothing: is it covered, or the light off?")


def _masks(looks: dict[str, Look]) -> dict[str, Maps]:
    """Those that are not blank."""
    return {name: maps for name, (_, maps) in looks.items() if len(maps.outline)}


def _wide_cameras(rig: Rig) -> list[str]:
    cameras = {name: rig.cameras[name] for name in rig.measuring}
    fields = {name: min(one.width, one.height) * one.metres_per_pixel(rig.focus) for name, one in cameras.items()}
    least = min(_NARROW * float(np.median(list(fields.values()))), sorted(fields.values())[-2])
    return [name for name, field in fields.items() if field >= least]


def _is_sure(view: OutlinedView) -> bool:
    return any(found.score >= _SURE_SCORE for found in view.detections)


def _view(name: str, frame: Image, detections: list[Detection], maps: Maps) -> OutlinedView:
    """With the detections that are on the item. The lit and the shaded part of an item may each have one."""
    on_item = [found for found in detections if maps.at(maps.distance, found.middle) < _BESIDE_PX * maps.zoom]
    unlit = without_edges_of_light(frame, maps)
    return OutlinedView.cut_from(name, frame, on_item if unlit is maps else on_item[:1], unlit)
