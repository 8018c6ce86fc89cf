"""Runs EODNet on a photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pickcell.arrays import Image
from pickcell.errors import ConfigError
from pickcell.model import SHIPPED, Model, Network

MIN_SCORE = 0.25
_MAX_OVERLAP = 0.55
_MAX_DETECTIONS = 300


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, ...]
    """x0, y0, x1, y1 in pixels."""


class Detector:
    def __init__(self, model: Path | Network | None = None) -> None:
        """By default the shipped model."""
        if model is None or isinstance(model, Path):
            model = Model(path := model or SHIPPED / "detector.onnx")
            if model.task != "detect":
                raise ConfigError(f"{path}: this model is not a detector")
        self._model: Network = model
        self.labels, self.side, self.digest = model.labels, model.side, model.digest

    def __call__(self, image: Image, min_score: float = MIN_SCORE, side: int | None = None) -> list[Detection]:
        """The detections, best first. The image's longer side is scaled to `side`, by default the model's own."""
        size = np.array(image.shape[1::-1])
        fitted = np.maximum(np.round(size * (side or self.side) / size.max()), 1).astype(int)
        width, height = np.maximum(-(-fitted // 32) * 32, 64)
        canvas = np.full((height, width, 3), 114, np.uint8)
        canvas[: fitted[1], : fitted[0]] = cv2.resize(image, fitted.tolist(), interpolation=cv2.INTER_AREA)

        candidates = []
        for level in self._model.run(canvas):
            labels, rows, columns = np.nonzero(level[4:] >= min_score)
            centres = (np.column_stack([columns, rows] * 2) + 0.5) * height / level.shape[1]
            boxes = (centres + level[:4, rows, columns].T * (-1, -1, 1, 1)) * np.tile(size / fitted, 2)
            candidates.append(
                np.column_stack([boxes.clip(0, np.tile(size, 2)), level[4 + labels, rows, columns], labels])
            )
        found = np.concatenate(candidates)
        found = found[(found[:, 2:4] > found[:, :2]).all(axis=1)]
        rectangles = np.column_stack([found[:, :2], found[:, 2:4] - found[:, :2]])
        kept = cv2.dnn.NMSBoxesBatched(
            rectangles.tolist(), found[:, 4].tolist(), found[:, 5].astype(int).tolist(), 0, _MAX_OVERLAP
        )
        best = found[list(kept)[:_MAX_DETECTIONS]].tolist()
        return [Detection(self._model.labels[int(label)], score, tuple(box)) for *box, score, label in best]
