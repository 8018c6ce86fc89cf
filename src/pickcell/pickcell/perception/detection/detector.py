"""Runs EODNet on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import ConfigError
from pickcell.core.images import reduced
from pickcell.perception.detection.detections import Detection, averaged, best_of, merged, shares_inside
from pickcell.perception.detection.maps import Maps
from pickcell.perception.model import SHIPPED, Model, Network

MIN_SCORE = 0.25
HAND = "hand"
"""The one class that is no item."""
_STRIDES = (8, 16, 32)
_LEVELS = len(_STRIDES)
"""The network's outputs that hold boxes. The mask logits follow, unless it was trained without them."""
_HAND_MAP = 2
_PHOTO_SIDES, _MASK_SIDE = (224, 416), 256
_SMALL_SHARE = 0.42
"""Of the photo's longer side. At the second of the sides, a larger item is beyond what the model has learnt."""
_SURE_SCORE, _NESTED = 0.45, 0.7
_LEAST_IN_A_STACK, _STACK_SCORE, _GAP_WEIGHT = 3, 0.3, 0.25
_WIDER_WEIGHT = 0.5
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
_Run = tuple[list[str], list[Array]]
"""A model's labels and its outputs."""


@dataclass(frozen=True)
class Pose:
    """How a picture is shown to the network."""

    side: int
    """It is scaled to about this many pixels square."""
    quarter_turns: int = 0
    mirrored: bool = False

    def apply(self, picture: Array) -> Array:
        turned = np.rot90(picture, self.quarter_turns)
        return turned[:, ::-1] if self.mirrored else turned

    def undo(self, picture: Array) -> Array:
        return np.rot90(picture[:, ::-1] if self.mirrored else picture, -self.quarter_turns)

    def undo_box(self, box: tuple[float, ...]) -> tuple[float, ...]:
        """The box is in shares of the sides."""
        x0, y0, x1, y1 = _mirrored(box, 1) if self.mirrored else box
        for _ in range(self.quarter_turns % 4):
            x0, y0, x1, y1 = 1 - y1, x0, 1 - y0, x1
        return x0, y0, x1, y1


class Detector:
    def __init__(self, model: Path | Network | None = None) -> None:
        """By default the shipped model."""
        self._is_shipped = model is None
        if model is None or isinstance(model, Path):
            model = Model(path := model or SHIPPED / "detector.onnx")
            if model.task != "detect":
                raise ConfigError(f"{path}: this model is not a detector")
        self._model: Network = model
        self.labels, self.side, self.digest = model.labels, model.side, model.digest

    def __call__(self, image: Image, min_score: float = MIN_SCORE, side: int | None = None) -> list[Detection]:
        """The detections, best first. The image's longer side is scaled to `side`, by default the model's own."""
        if self._is_shipped and not side:
            return [found for found in self._in_any_photo(image, min_score) if found.score >= min_score]
        return _detect(self._model, image, min_score, side or self.side)

    def outlined(self, image: Image, min_score: float = MIN_SCORE) -> list[tuple[Detection, Array]]:
        """Each item with the polygon around it. Where the mask shows none, that is the item's box."""
        height, width = image.shape[:2]
        maps = self.maps(image, (0, 0, width, height), Pose(_MASK_SIDE))
        items = []
        for found in self(image, min_score):
            if found.label != HAND:
                polygon = maps.polygon_in(found.box)
                items.append((found, np.array(found.box)[_CORNERS] if polygon is None else polygon))
        return items

    def _in_any_photo(self, image: Image, min_score: float) -> list[Detection]:
        """The shipped model knows lone items and small groups. In a stack, a second one finds more cartons."""
        min_score = min(min_score, MIN_SCORE)
        large, small = (_detect(self._model, image, min_score, side) for side in _PHOTO_SIDES)
        small = [found for found in small if found.longer_side < _SMALL_SHARE * max(image.shape)]
        nested = shares_inside(small, [found for found in large if found.score >= _SURE_SCORE]) > _NESTED
        items = merged(large + [found for found, inside in zip(small, nested, strict=True) if not inside])
        stacked = _detect(self._stacks, image, min_score, self._stacks.side)
        cartons = [found for found in items if found.label == "carton"]
        if sum(found.score >= _STACK_SCORE for found in cartons) < _LEAST_IN_A_STACK:
            # That model has learnt faces rather than whole cartons, so here it only fills gaps.
            return merged(items + [replace(found, score=_GAP_WEIGHT * found.score) for found in stacked])
        mirrored = _detect(self._stacks, cv2.flip(image, 1), min_score, self._stacks.side)
        mirrored = [replace(found, box=_mirrored(found.box, image.shape[1])) for found in mirrored]
        return merged(averaged([stacked, mirrored]) + [found for found in items if found.label != "carton"])

    def maps(self, frame: Image, window: tuple[int, ...], pose: Pose) -> Maps:
        """Of the `window` x0, y0, x1, y1."""
        return _maps(self._see(frame, window, pose)[1], window)

    def look(
        self, frame: Image, window: tuple[int, ...], poses: Sequence[Pose], wider: Maps | None = None
    ) -> tuple[list[Detection], Maps]:
        """The detections are those of the first pose, and the maps the mean of all.

        The maps of a `wider` look count too: from near, a plain part of an item can pass for the table.
        """
        runs, logits = zip(*(self._see(frame, window, pose) for pose in poses), strict=True)
        size = np.subtract(window[2:], window[:2])
        detections = []
        for labels, outputs in runs[0]:
            canvas = _STRIDES[0] * np.array(outputs[0].shape[:0:-1])
            for found in _detections(outputs, labels, MIN_SCORE, 1 / canvas, (1, 1)):
                detections.append(replace(found, box=poses[0].undo_box(found.box)).moved(size, window[:2]))
        finest = max(one.shape[1::-1] for one in logits)
        mean = np.mean([cv2.resize(one, finest) for one in logits], axis=0)
        if wider:
            mean[..., 0] += _WIDER_WEIGHT * wider.logits_in(window, finest)
        return detections, _maps(mean, window)

    @cached_property
    def _shipped(self) -> Network:
        return Model(SHIPPED / "detector.onnx")

    @cached_property
    def _stacks(self) -> Network:
        return Model(SHIPPED / "stacked_cartons.onnx")

    def _see(self, frame: Image, window: tuple[int, ...], pose: Pose) -> tuple[list[_Run], Array]:
        """Each model's run, and the mask logits upright.

        A site's model may know no hands or give no masks. Then the shipped one runs too, and its run comes first.
        """
        x0, y0, x1, y1 = window
        size = np.array([x1 - x0, y1 - y0])
        cells = np.round(size * pose.side / np.sqrt(size.prod()) / _STRIDES[-1])
        width, height = (_STRIDES[-1] * np.maximum(cells, 2)).astype(int).tolist()
        canvas = pose.apply(reduced(frame[y0:y1, x0:x1], (width, height)))
        models = [self._model] if HAND in self.labels else [self._shipped, self._model]
        runs = [(model.labels, model.run(canvas)) for model in models]
        masks = [outputs[_LEVELS] for _, outputs in runs if outputs[_LEVELS:]] or self._shipped.run(canvas)[_LEVELS:]
        return runs, pose.undo(cv2.merge([*masks[-1][:_HAND_MAP], masks[0][_HAND_MAP]]))


def _detect(model: Network, image: Image, min_score: float, side: int) -> list[Detection]:
    canvas, scale = _padded(image, side)
    return _detections(model.run(canvas), model.labels, min_score, scale, image.shape[1::-1])


def _mirrored(box: tuple[float, ...], width: float) -> tuple[float, ...]:
    x0, y0, x1, y1 = box
    return width - x1, y0, width - x0, y1


def _detections(
    outputs: list[Array], labels: list[str], min_score: float, scale: Array, size: Sequence[int]
) -> list[Detection]:
    """An item has one class, so its score is the sum over the classes, and doubt between two of them costs nothing."""
    candidates = []
    for stride, level in zip(_STRIDES, outputs, strict=False):
        scores = np.minimum(level[4:].sum(axis=0), 1)
        rows, columns = np.nonzero(scores >= min_score)
        centres = (np.column_stack([columns, rows] * 2) + 0.5) * stride
        boxes = (centres + level[:4, rows, columns].T * (-1, -1, 1, 1)) * np.tile(scale, 2)
        classes = level[4:, rows, columns].argmax(axis=0)
        candidates.append(np.column_stack([boxes.clip(0, np.tile(size, 2)), scores[rows, columns], classes]))
    found = np.concatenate(candidates)
    found = found[(found[:, 2:4] > found[:, :2]).all(axis=1)]
    best = found[best_of(found[:, :4], found[:, 4])].tolist()
    return [Detection(labels[int(number)], score, tuple(box)) for *box, score, number in best]


def _padded(image: Image, side: int) -> tuple[Image, Array]:
    """The network's input, and the image's pixels for each of its own."""
    size = np.array(image.shape[1::-1])
    fitted = np.maximum(np.round(size * side / size.max()), 1).astype(int)
    width, height = np.maximum(-(-fitted // 32) * 32, 64)
    canvas = np.full((height, width, 3), 114, np.uint8)
    canvas[: fitted[1], : fitted[0]] = cv2.resize(image, fitted.tolist(), interpolation=cv2.INTER_AREA)
    return canvas, size / fitted


def _maps(logits: Array, window: tuple[float, ...]) -> Maps:
    chances = 255 / (1 + np.exp(-logits.clip(-20, 20)))
    item, seam, hand = cv2.split(cv2.convertScaleAbs(cv2.resize(chances, None, fx=2, fy=2)))
    return Maps(item, seam, window, hand)
