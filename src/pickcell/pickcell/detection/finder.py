"""The first stage of an inspection: EODNet finds what stands in the zone, and outlines it in each view."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.detection import relief
from pickcell.detection.agreement import parallax_px, shared_pieces
from pickcell.detection.detector import HAND, Detection, Detector
from pickcell.detection.footprints import Table
from pickcell.detection.maps import Maps
from pickcell.detection.outliner import Outliner
from pickcell.detection.views import OutlinedView, View
from pickcell.errors import Reason, RefusalError
from pickcell.rig.files import Rig

_GLANCE_SIDES = (208, 448)
"""A whole frame is scaled to about this many pixels square, and to the second if that shows no item."""
_MOST_CANDIDATES = 4
_NARROW = 0.4
"""A camera whose field is narrower than this share of the rig's median gives only barcodes."""
_ENOUGH_VIEWS = 3
_CUT_OFF = 0.05
"""With less of an outline on the frame's border, and no view to spare, the size stage decides."""
_STANDING_PX = 8
"""With more parallax than this, in pixels of the maps, a thing is surely not flat."""
_FLAT_HEIGHTS_M = np.arange(-6, 25, 1.5) / 1000
_UNCHANGED = 0.95
"""The correlation with the empty view from which a thing is a part of the station."""
_HAND_SCORE, _HAND_HEIGHTS_M = 0.4, np.arange(0.02, 0.6, 0.04)
_BLIND_CONTRAST = 6
"""A frame whose brightest and darkest parts differ by less shows nothing."""
Glances = dict[str, tuple[list[Detection], Maps]]


class ItemFinder:
    def __init__(self, rig: Rig, detector: Detector) -> None:
        self._rig = rig
        self._cameras = {name: rig.cameras[name] for name in _wide_cameras(rig)}
        self._table = Table(self._cameras, rig.focus, rig.zone)
        self._outliners = {name: Outliner(detector, camera) for name, camera in self._cameras.items()}

    def __call__(self, images: Mapping[str, Image]) -> list[View]:
        """A view for each camera, those that outline the item first. Raises `RefusalError` unless there is one item."""
        for name, image in images.items():
            self._rig.check_size(name, image, f"the {name} frame")
        for side in _GLANCE_SIDES:
            glances = {name: outliner.glance(images[name], side) for name, outliner in self._outliners.items()}
            self._check_for_hands(glances)
            maps = {name: one for name, (_, one) in glances.items()}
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
            if any(self._covers(views, footprint) for views in items):
                continue
            views = self._outlined(images, maps, footprint)
            if len(views) >= min(len(maps), _ENOUGH_VIEWS) and self._is_item(views):
                items.append(views)
        return items

    def _covers(self, views: list[OutlinedView], footprint: Array) -> bool:
        """Whether the footprint is only another part of the item in these views."""
        middle = footprint.mean(axis=0)
        return sum(view.shows_item_at(self._cameras[view.name].project(middle)) for view in views) >= 2

    def _outlined(self, images: Mapping[str, Image], maps: dict[str, Maps], footprint: Array) -> list[OutlinedView]:
        looks = {name: self._outliners[name].outline(images[name], one, footprint) for name, one in maps.items()}
        close = {name: one for name, (_, one) in looks.items() if len(one.outline)}
        shared = shared_pieces(self._cameras, close, footprint.mean(axis=0))
        return [
            OutlinedView.cut_from(name, images[name], _on_mask(looks[name][0], one), one)
            for name, one in shared.items()
            if len(one.outline)
        ]

    def _is_item(self, views: list[OutlinedView]) -> bool:
        """False for a crumb, for a part of the station, and for what lies flat."""
        limits, focus = self._rig.size_range, self._rig.focus
        spans = [np.ptp(v.maps.outline, axis=0).max() * self._cameras[v.name].metres_per_pixel(focus) for v in views]
        if max(spans) < 0.8 * limits.least_length or all(map(self._is_unchanged, views)):
            return False
        parallax = parallax_px(self._cameras, {view.name: view.maps for view in views})
        if parallax > _STANDING_PX:
            return True
        height = relief.top_height(self._cameras, views, _FLAT_HEIGHTS_M)
        if height is None:
            return parallax > _STANDING_PX / 4
        return height > 0.6 * limits.least_height

    def _is_unchanged(self, view: OutlinedView) -> bool:
        """Whether the empty view shows the same thing there. One that is stale differs, and so changes nothing."""
        if view.name not in self._rig.empty:
            return False
        (x, y), (height, width) = view.origin, view.crop.shape[:2]
        pixels = np.dstack(np.meshgrid(np.linspace(0, width - 1, 48), np.linspace(0, height - 1, 48))).astype(int)
        near = view.maps.at(view.maps.distance, pixels + view.origin) < 4 * view.maps.zoom
        columns, rows = pixels[near].T
        now, before = view.crop[rows, columns], self._rig.empty[view.name][rows + y, columns + x]
        now, before = now - now.mean(axis=0), before - before.mean(axis=0)
        return bool(np.vdot(now, before) > _UNCHANGED * np.linalg.norm(now) * np.linalg.norm(before))

    def _check_for_hands(self, glances: Glances) -> None:
        hands = {}
        for name, (detections, maps) in glances.items():
            if boxes := [one.box for one in detections if one.label == HAND and one.score > _HAND_SCORE]:
                x0, y0, x1, y1 = maps.from_frame(np.reshape(boxes[0], (2, 2))).ravel().clip(0).astype(int)
                inside = np.zeros_like(maps.item)
                inside[y0:y1, x0:x1] = maps.item[y0:y1, x0:x1]
                hands[name] = replace(maps, item=inside)
        if len(hands) >= 2 and self._table.holds(hands, _HAND_HEIGHTS_M):
            raise RefusalError(Reason.HAND_IN_ZONE, "a hand or a sleeve is in the zone")

    def _seen_by_fewer(self, images: Mapping[str, Image], maps: dict[str, Maps]) -> list[OutlinedView]:
        """No item is in all views. This looks for one that a camera missed, and otherwise says why there is none."""
        for name in self._cameras:
            if (
                np.ptp(cv2.resize(images[name], (32, 32), interpolation=cv2.INTER_AREA), axis=(0, 1)).max()
                < _BLIND_CONTRAST
            ):
                blind = RefusalError(
                    Reason.CAMERA_BLIND, f"the {name} camera sees nothing: is it covered, or the light off?"
                )
                if not 20 < images[name][::16, ::16].mean() < 250:
                    raise blind
        for missing in maps if len(maps) > 2 else ():
            others = {name: one for name, one in maps.items() if name != missing}
            for footprint in self._table.footprints(others)[:1]:
                if found := self._standing(images, maps, [footprint]):
                    return found[0]
                if self._standing(images, others, [footprint]):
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


def _wide_cameras(rig: Rig) -> list[str]:
    cameras = {name: rig.cameras[name] for name in rig.measuring}
    fields = {name: min(one.width, one.height) * one.metres_per_pixel(rig.focus) for name, one in cameras.items()}
    least = min(_NARROW * float(np.median(list(fields.values()))), sorted(fields.values())[-2])
    return [name for name, field in fields.items() if field >= least]


def _on_mask(detections: list[Detection], maps: Maps) -> list[Detection]:
    """Those whose middle is on the item."""
    middles = [np.reshape(one.box, (2, 2)).mean(axis=0) for one in detections]
    return [one for one, at in zip(detections, middles, strict=True) if maps.at(maps.distance, at) < 4 * maps.zoom]
