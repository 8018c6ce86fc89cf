"""Outlines one item in all views, with a further pass of the network wherever the masks are in doubt."""

from collections.abc import Container, Mapping

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.threads import for_each_camera
from pickcell.perception.detection.agreement import disagreement, shared_growth, shared_pieces
from pickcell.perception.detection.corners import with_corners
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.empty_view import is_in_both
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.outliner import Outliner, Segmentation
from pickcell.perception.detection.sunlight import without_edges_of_light
from pickcell.perception.detection.table_plane import without_flat_things
from pickcell.perception.detection.views import OutlinedView

_MAX_DETECTION_DISTANCE_MASK_PX = 4
_DOUBTFUL_DISAGREEMENT = 0.85
"""Above this, a third pass runs. The size stage's limit is 1."""
_MAX_THIRD_PASS_DISAGREEMENT = 0.7
"""The third pass has a stricter limit, because it gives wrong outlines a second chance to agree."""


class Passes:
    def __init__(self, rig: Rig, cameras: Mapping[str, Camera], detector: Detector) -> None:
        self._rig = rig
        self._cameras = cameras
        self._outliners = {
            name: Outliner(detector, camera, rig.empty.get(name), ratio=bool(rig.standard_part))
            for name, camera in cameras.items()
        }

    def glances(self, images: Mapping[str, Image], side: int) -> dict[str, Maps]:
        return for_each_camera(lambda name: self._outliners[name].glance(images[name], side), self._outliners)

    def outlined(self, images: Mapping[str, Image], glances: dict[str, Maps], footprint: Array) -> list[OutlinedView]:
        """The views that show what stands on the footprint. None do if the empty views show it too."""

        def first_pass(name: str) -> Segmentation:
            return self._outliners[name].outline(images[name], glances[name], footprint)

        def second_pass(name: str) -> Segmentation:
            return self._outliners[name].outline_again(images[name], glances[name], footprint, first_masks[name])

        segmentations = for_each_camera(first_pass, glances)
        first_masks = _nonblank_masks(segmentations)
        if all(self._is_fixture(name, images[name], maps) for name, maps in first_masks.items()):
            return []
        doubtful = [name for name in first_masks if self._needs_second_pass(name, segmentations[name])]
        segmentations |= for_each_camera(second_pass, doubtful)
        masks = _nonblank_masks(segmentations)
        if doubtful:
            masks = self._without_flat_things(images, masks, footprint)
        if _is_envelope(segmentations):
            grown = {name: with_corners(images[name], maps) for name, maps in masks.items()}
            masks = shared_growth(self._cameras, masks, grown, footprint.mean(axis=0))
        masks = shared_pieces(self._cameras, masks, footprint.mean(axis=0))
        return _outlined_views(images, segmentations, masks, second_pass=doubtful)

    def redrawn_if_inconsistent(
        self, images: Mapping[str, Image], views: list[OutlinedView], footprint: Array
    ) -> list[OutlinedView]:
        """Runs a third pass if the outlines do not fit together. Returns `views` unless the new outlines do."""
        earlier = {view.name: view.maps for view in views}
        foot = footprint.mean(axis=0)
        if not self._may_need_third_pass(views):
            return views
        if disagreement(self._cameras, earlier, foot) < _DOUBTFUL_DISAGREEMENT:
            return views
        span_m = max(maps.span_px * self._cameras[name].metres_per_pixel(foot) for name, maps in earlier.items())

        def third_pass(name: str) -> Segmentation:
            return self._outliners[name].outline_afresh(images[name], footprint, earlier[name], span_m)

        segmentations = for_each_camera(third_pass, earlier)
        masks = _nonblank_masks(segmentations)
        # Cleaning uses the other views, so it can make wrong masks agree. They must agree before it too.
        if len(masks) < len(earlier) or not self._agree(masks, foot):
            return views
        masks = shared_pieces(self._cameras, self._without_flat_things(images, masks, footprint), foot)
        # At full contrast, tape and litter can pass for a second item.
        piece_counts = [maps.count_large_pieces() for maps in masks.values()]
        if piece_counts.count(1) < len(earlier) or not self._agree(masks, foot):
            return views
        return _outlined_views(images, segmentations, masks, second_pass=earlier)

    def _agree(self, masks: dict[str, Maps], foot: Array) -> bool:
        return disagreement(self._cameras, masks, foot) < _MAX_THIRD_PASS_DISAGREEMENT

    def _may_need_third_pass(self, views: list[OutlinedView]) -> bool:
        """False if the first pass sufficed, a frame cuts the item off, or the cameras are not calibrated."""
        if self._rig.standard_part or not any(view.second_pass for view in views):
            return False
        cameras = [self._cameras[view.name] for view in views]
        pairs = zip(views, cameras, strict=True)
        return not any(view.maps.share_on_border(camera.width, camera.height) for view, camera in pairs)

    def _needs_second_pass(self, name: str, segmentation: Segmentation) -> bool:
        """A carton is measured by its edges, so its mask may be a little off. Other items have only their masks."""
        detections, maps = segmentation
        carton = bool(detections) and detections[0].label == "carton"
        if not carton or self._rig.standard_part:
            return True
        return self._outliners[name].is_doubtful(maps)

    def _without_flat_things(
        self, images: Mapping[str, Image], masks: dict[str, Maps], footprint: Array
    ) -> dict[str, Maps]:
        cleaned = without_flat_things(self._cameras, images, masks)
        attached = {name: self._outliners[name].on_footprint(maps, footprint) for name, maps in cleaned.items()}
        return {name: maps for name, maps in attached.items() if len(maps.outline)}

    def _is_fixture(self, name: str, frame: Image, maps: Maps) -> bool:
        return name in self._rig.empty and is_in_both(frame, self._rig.empty[name], maps)


def _nonblank_masks(segmentations: dict[str, Segmentation]) -> dict[str, Maps]:
    return {name: one.maps for name, one in segmentations.items() if len(one.maps.outline)}


def _is_envelope(segmentations: dict[str, Segmentation]) -> bool:
    """By most views. A thicker item has a shadow beside it, which may have its own colour."""
    labels = [one.detections[0].label for one in segmentations.values() if one.detections]
    return 2 * labels.count("envelope") > len(labels)


def _is_on_item(found: Detection, maps: Maps) -> bool:
    # The first test is quicker, and is usually enough.
    if maps.at(maps.mask, found.middle):
        return True
    return bool(maps.at(maps.outside_px, found.middle) < _MAX_DETECTION_DISTANCE_MASK_PX)


def _outlined_views(
    images: Mapping[str, Image],
    segmentations: dict[str, Segmentation],
    masks: dict[str, Maps],
    *,
    second_pass: Container[str],
) -> list[OutlinedView]:
    return [
        _outlined_view(name, images[name], segmentations[name].detections, maps, second_pass=name in second_pass)
        for name, maps in masks.items()
        if len(maps.outline)
    ]


def _outlined_view(
    name: str, frame: Image, detections: list[Detection], maps: Maps, *, second_pass: bool
) -> OutlinedView:
    """With only the detections that are on the item."""
    on_item = [found for found in detections if _is_on_item(found, maps)]
    cleaned = without_edges_of_light(frame, maps)
    if cleaned is not maps:
        # The lit and the shaded part of the item may each have a detection.
        on_item = on_item[:1]
    return OutlinedView.cut_from(name, frame, on_item, cleaned, second_pass=second_pass)
