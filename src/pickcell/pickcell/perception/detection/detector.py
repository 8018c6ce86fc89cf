"""Runs EODNet on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import ConfigError
from pickcell.perception.detection.detections import MIN_SCORE, Detection, averaged, merged, shares_inside
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.network_io import (
    HAND_CHANNEL,
    ITEM_CHANNEL,
    SEAM_CHANNEL,
    decode_boxes,
    input_size_of,
    letterboxed,
    mask_outputs,
    probability_bytes,
    resized_window,
)
from pickcell.perception.detection.photometry import with_full_contrast
from pickcell.perception.model import SHIPPED, Model, Network

HAND = "hand"
"""The one class that is no item."""

_MASK_SIDE_PX = 256
_LARGE_ITEMS_SIDE_PX = 224
_SMALL_ITEMS_SIDE_PX = 416
_MAX_SMALL_ITEM_SHARE = 0.42
"""Of the photo's longer side. At the side for small items, a larger one is beyond what the model has learnt."""
# A small detection with more than this share inside a large one of this score is a part of that.
_NESTED_SHARE = 0.7
_SURE_SCORE = 0.45
# A photo shows a stack if it has this many cartons of this score.
_MIN_STACK_CARTONS = 3
_MIN_STACK_SCORE = 0.3
_GAP_FILLING_SCORE_FACTOR = 0.25
_WIDER_LOGITS_WEIGHT = 0.5


@dataclass(frozen=True)
class Pose:
    """The scale, rotation, mirroring and contrast with which a picture is shown to the network."""

    side: int
    """It is scaled to about this many pixels square."""
    quarter_turns: int = 0
    mirrored: bool = False
    full_contrast: bool = False

    def apply(self, picture: Array) -> Array:
        exposed = with_full_contrast(picture) if self.full_contrast else picture
        turned = _turned(exposed, self.quarter_turns)
        return turned[:, ::-1] if self.mirrored else turned

    def undo(self, picture: Array) -> Array:
        unmirrored = picture[:, ::-1] if self.mirrored else picture
        return _turned(unmirrored, -self.quarter_turns)

    def undo_box(self, box: tuple[float, ...]) -> tuple[float, ...]:
        """The box is in normalised coordinates, from 0 to 1."""
        x0, y0, x1, y1 = _mirrored(box, 1) if self.mirrored else box
        for _ in range(self.quarter_turns % 4):
            x0, y0, x1, y1 = 1 - y1, x0, 1 - y0, x1
        return x0, y0, x1, y1


class _Inference(NamedTuple):
    runs: list[tuple[list[str], list[Array]]]
    """Each model's labels and its outputs. Those with boxes may be empty if none were asked for."""
    mask_logits: list[Array]
    """By channel, with the pose undone."""
    picture: Image
    """The input, before it was posed."""


class Detector:
    def __init__(self, model: Path | Network | None = None) -> None:
        """By default the shipped model."""
        self._is_shipped = model is None
        if model is None or isinstance(model, Path):
            path = model or SHIPPED / "detector.onnx"
            model = Model(path)
            if model.task != "detect":
                raise ConfigError(f"{path}: this model is not a detector")
        self._model: Network = model
        self.labels = model.labels
        self.side = model.side
        self.digest = model.digest

    def __call__(self, image: Image, min_score: float = MIN_SCORE, side: int | None = None) -> list[Detection]:
        """The detections, best first. The image's longer side is scaled to `side`, by default the model's own."""
        if self._is_shipped and not side:
            return [found for found in self._detect_with_ensemble(image, min_score) if found.score >= min_score]
        return _detect(self._model, image, min_score, side or self.side)

    def outlined(self, image: Image, min_score: float = MIN_SCORE) -> list[tuple[Detection, Array]]:
        """Each item with the polygon around it. Where the mask shows none, that is the item's box."""
        height, width = image.shape[:2]
        maps = self.maps(image, (0, 0, width, height), Pose(_MASK_SIDE_PX))
        items = []
        for found in self(image, min_score):
            if found.label == HAND:
                continue
            polygon = maps.polygon_in(found.box)
            if polygon is None:
                x0, y0, x1, y1 = found.box
                polygon = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
            items.append((found, polygon))
        return items

    def maps(self, frame: Image, window: tuple[int, ...], pose: Pose) -> Maps:
        """Of the `window` x0, y0, x1, y1."""
        inference = self._infer(frame, window, pose, boxes=False)
        item, seam, hand = (probability_bytes(channel) for channel in inference.mask_logits)
        return Maps(item, seam, window, hand, inference.picture)

    def look(
        self, frame: Image, window: tuple[int, ...], poses: Sequence[Pose], wider: Maps | None = None
    ) -> tuple[list[Detection], Maps]:
        """The detections in the first pose, and the maps of item and seam averaged over all poses.

        The maps of a `wider` window count too: from near, a plain part of an item can pass for the table.
        """
        first = self._infer(frame, window, poses[0], boxes=True)
        others = [self._infer(frame, window, pose, boxes=False) for pose in poses[1:]]
        detections = [found for run in first.runs for found in _detections_in(window, poses[0], *run)]
        inferences = [first, *others]
        finest = max(inferences, key=lambda one: _size_of(one.picture))
        size = _size_of(finest.mask_logits[ITEM_CHANNEL])
        item = _mean_at(size, [one.mask_logits[ITEM_CHANNEL] for one in inferences])
        seam = _mean_at(size, [one.mask_logits[SEAM_CHANNEL] for one in inferences])
        if wider:
            item = item + _WIDER_LOGITS_WEIGHT * wider.logits_in(window, size)
        return detections, Maps(probability_bytes(item), probability_bytes(seam), window, picture=finest.picture)

    @cached_property
    def _shipped_model(self) -> Network:
        return Model(SHIPPED / "detector.onnx")

    @cached_property
    def _stack_model(self) -> Network:
        return Model(SHIPPED / "stacked_cartons.onnx")

    def _detect_with_ensemble(self, image: Image, min_score: float) -> list[Detection]:
        """The shipped model knows lone items and small groups. In a stack, a second one finds more cartons."""
        min_score = min(min_score, MIN_SCORE)
        items = self._detect_at_two_scales(image, min_score)
        stacked = _detect(self._stack_model, image, min_score, self._stack_model.side)
        cartons = [found for found in items if found.label == "carton" and found.score >= _MIN_STACK_SCORE]
        if len(cartons) < _MIN_STACK_CARTONS:
            # That model has learnt faces rather than whole cartons, so here it only fills gaps.
            gap_fillers = [replace(found, score=_GAP_FILLING_SCORE_FACTOR * found.score) for found in stacked]
            return merged(items + gap_fillers)
        in_mirror = _detect(self._stack_model, cv2.flip(image, 1), min_score, self._stack_model.side)
        mirrored_back = [replace(found, box=_mirrored(found.box, image.shape[1])) for found in in_mirror]
        other_items = [found for found in items if found.label != "carton"]
        return merged(averaged([stacked, mirrored_back]) + other_items)

    def _detect_at_two_scales(self, image: Image, min_score: float) -> list[Detection]:
        large = _detect(self._model, image, min_score, _LARGE_ITEMS_SIDE_PX)
        small = _detect(self._model, image, min_score, _SMALL_ITEMS_SIDE_PX)
        small = [found for found in small if found.longer_side < _MAX_SMALL_ITEM_SHARE * max(image.shape)]
        sure_large = [found for found in large if found.score >= _SURE_SCORE]
        nested = shares_inside(small, sure_large) > _NESTED_SHARE
        separate = [found for found, is_nested in zip(small, nested, strict=True) if not is_nested]
        return merged(large + separate)

    def _infer(self, frame: Image, window: tuple[int, ...], pose: Pose, *, boxes: bool) -> _Inference:
        """A site's model may know no hands or give no masks. Then the shipped one runs too, and its run comes first."""
        unposed = resized_window(frame, window, pose.side)
        picture = pose.apply(unposed)
        models = [self._model] if HAND in self.labels else [self._shipped_model, self._model]
        runs = [(model.labels, model.run(picture, last_only=not boxes)) for model in models]
        masks = [mask for _, outputs in runs for mask in mask_outputs(outputs)[:1]]
        if not masks:
            masks = mask_outputs(self._shipped_model.run(picture, last_only=True))
        for_hands = masks[0]
        for_items = masks[-1]
        logits = (for_items[ITEM_CHANNEL], for_items[SEAM_CHANNEL], for_hands[HAND_CHANNEL])
        return _Inference(runs, [pose.undo(channel) for channel in logits], unposed)


def _detections_in(window: tuple[int, ...], pose: Pose, labels: list[str], outputs: list[Array]) -> list[Detection]:
    """In pixels of the frame, from a run on its window."""
    left, top, right, bottom = window
    width = right - left
    height = bottom - top
    to_normalised = [1 / side for side in input_size_of(outputs)]
    detections = []
    for found in decode_boxes(outputs, labels, MIN_SCORE, to_normalised, size=(1, 1)):
        x0, y0, x1, y1 = pose.undo_box(found.box)
        box = (left + x0 * width, top + y0 * height, left + x1 * width, top + y1 * height)
        detections.append(Detection(found.label, found.score, box))
    return detections


def _mean_at(size: tuple[int, int], logits: list[Array]) -> Array:
    if len(logits) == 1:
        return logits[0]
    return reduce(np.add, (cv2.resize(one, size) for one in logits)) / len(logits)


def _turned(picture: Array, quarter_turns: int) -> Array:
    return np.rot90(picture, quarter_turns) if quarter_turns else picture


def _detect(model: Network, image: Image, min_score: float, side: int) -> list[Detection]:
    picture, scale = letterboxed(image, side)
    return decode_boxes(model.run(picture), model.labels, min_score, scale, _size_of(image))


def _size_of(image: Array) -> tuple[int, int]:
    height, width = image.shape[:2]
    return width, height


def _mirrored(box: tuple[float, ...], width: float) -> tuple[float, ...]:
    x0, y0, x1, y1 = box
    return width - x1, y0, width - x0, y1
