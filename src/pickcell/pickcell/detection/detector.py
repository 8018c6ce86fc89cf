"""Runs EODNet on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pickcell.arrays import Array, Image
from pickcell.detection.maps import Maps
from pickcell.errors import ConfigError
from pickcell.images import reduced
from pickcell.model import SHIPPED, Model, Network

MIN_SCORE = 0.25
HAND = "hand"
"""The one class that is no item."""
_STRIDES = (8, 16, 32)
_LEVELS = len(_STRIDES)
"""The network's outputs that hold boxes. The mask logits follow, unless it was trained without them."""
_HAND_MAP = 2
_LEAST_IN_A_STACK = 3
_WIDER_WEIGHT = 0.5
_MAX_OVERLAP = 0.55
_MAX_DETECTIONS = 300
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
_Run = tuple[list[str], list[Array]]
"""A model's labels and its outputs."""


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, ...]
    """x0, y0, x1, y1 in pixels."""

    @property
    def middle(self) -> Array:
        return np.reshape(self.box, (2, 2)).mean(axis=0)

    def moved(self, scale: ArrayLike, shift: ArrayLike) -> "Detection":
        """Scaled first. Each is one number, or one for x and one for y."""
        return replace(self, box=tuple((np.reshape(self.box, (2, 2)) * scale + shift).ravel().tolist()))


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
        x0, y0, x1, y1 = box
        if self.mirrored:
            x0, x1 = 1 - x1, 1 - x0
        for _ in range(self.quarter_turns % 4):
            x0, y0, x1, y1 = 1 - y1, x0, 1 - y0, x1
        return x0, y0, x1, y1


class Detector:
    def __init__(self, model: Path | Network | None = None) -> None:
        """By default the shipped model."""
        self._knows_stacks = model is None
        if model is None or isinstance(model, Path):
            model = Model(path := model or SHIPPED / "detector.onnx")
            if model.task != "detect":
                raise ConfigError(f"{path}: this model is not a detector")
        self._model: Network = model
        self.labels, self.side, self.digest = model.labels, model.side, model.digest

    def __call__(self, image: Image, min_score: float = MIN_SCORE, side: int | None = None) -> list[Detection]:
        """The detections, best first. The image's longer side is scaled to `side`, by default the model's own."""
        return self._run(image, min_score, side or self.side)[0]

    def outlined(self, image: Image, min_score: float = MIN_SCORE) -> list[tuple[Detection, Array]]:
        """Each item with the polygon around it. Where the mask shows none, that is the item's box."""
        detections, masks = self._run(image, min_score, self.side)
        canvas, scale = _padded(image, self.side)
        logits = masks[0] if masks else self._shipped.run(canvas)[_LEVELS]
        maps = _maps(logits.transpose(1, 2, 0), (0, 0, *(scale * canvas.shape[1::-1]).tolist()))
        items = []
        for found in detections:
            if found.label != HAND:
                polygon = maps.polygon_in(found.box)
                items.append((found, np.array(found.box)[_CORNERS] if polygon is None else polygon))
        return items

    def _run(self, image: Image, min_score: float, side: int) -> tuple[list[Detection], list[Array]]:
        """The detections, and the mask logits if the model has them.

        The shipped model knows items that stand alone or in small groups. In a stack of cartons, a second
        one finds more.
        """
        canvas, scale = _padded(image, side)
        outputs, size = self._model.run(canvas), image.shape[1::-1]
        found = _detections(outputs, self.labels, min(min_score, MIN_SCORE), scale, size)
        cartons = sum(one.label == "carton" and one.score >= MIN_SCORE for one in found)
        if self._knows_stacks and cartons >= _LEAST_IN_A_STACK:
            canvas, scale = _padded(image, self._stacks.side)
            found = [one for one in found if one.label != "carton"]
            found += _detections(self._stacks.run(canvas), self._stacks.labels, min_score, scale, size)
        return sorted((one for one in found if one.score >= min_score), key=lambda one: -one.score), outputs[_LEVELS:]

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
    rectangles = np.column_stack([found[:, :2], found[:, 2:4] - found[:, :2]])
    kept = cv2.dnn.NMSBoxes(rectangles.tolist(), found[:, 4].tolist(), 0, _MAX_OVERLAP)
    best = found[list(kept)[:_MAX_DETECTIONS]].tolist()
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
