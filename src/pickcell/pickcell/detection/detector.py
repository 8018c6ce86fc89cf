"""Runs EODNet on a photo."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pickcell.arrays import Image
from pickcell.errors import ConfigError
from pickcell.images import reduced, size_within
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

    def moved(self, scale: ArrayLike, shift: ArrayLike) -> "Detection":
        """Scaled first. Each is one number, or one for x and one for y."""
        return replace(self, box=tuple((np.reshape(self.box, (2, 2)) * scale + shift).ravel().tolist()))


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

    def in_each(self, images: list[Image], side: int, min_score: float = MIN_SCORE) -> list[list[Detection]]:
        """Small images, shrunk to `side` at most, are searched as one sheet, which saves the network's fixed cost."""
        tiles = [reduced(image, size_within(image, side)) for image in images]
        width = max(tile.shape[1] for tile in tiles)
        sheet = np.vstack([cv2.copyMakeBorder(t, 0, 0, 0, width - t.shape[1], cv2.BORDER_REPLICATE) for t in tiles])
        everywhere, found, top = self(sheet, min_score, max(sheet.shape)), [], 0
        for image, tile in zip(images, tiles, strict=True):
            size, own = np.array(tile.shape[1::-1] * 2), []
            for one in everywhere:
                box = np.subtract(one.box, (0, top, 0, top))
                if 0 <= box[1] + box[3] < 2 * size[1] and box[0] + box[2] < 2 * size[0]:
                    own.append(replace(one, box=tuple((box.clip(0, size) / size * (image.shape[1::-1] * 2)).tolist())))
            found.append(own)
            top += len(tile)
        return found
