"""The recipe of the shipped carton detector."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from pickcell.arrays import Array, Image
from pickcell.training.augment import recolour, reframe
from pickcell.training.detection_loss import detection_loss
from pickcell.training.eodnet import EODNet
from pickcell.training.loop import predict, train
from pickcell.training.yolo import Labelled, read_yolo

SIDE = 320
RUN_SIDE = 352
"""The longer side of a photo when the model runs: the middle of the sizes that it is trained on."""
_BATCH = 16
_RENDERED_SHARE = 0.25


def train_detector(photos: Path, rendered: Path, checkpoint: Path, steps: int, seed: int) -> EODNet:
    """Trains on two YOLO folders, from an ImageNet backbone."""
    real, drawn = read_yolo(photos), read_yolo(rendered)
    chances = np.concatenate(
        [(1 - _RENDERED_SHARE) * _chances(real), np.full(len(drawn), _RENDERED_SHARE / len(drawn))]
    )
    samples = real + drawn
    torch.manual_seed(seed)
    model = EODNet()
    model.backbone.load_imagenet()

    def batch_loss(rng: np.random.Generator) -> Tensor:
        picks = rng.choice(len(samples), (_BATCH, 4), p=chances / chances.sum())
        images, boxes = zip(*(_compose(rng, [samples[i] for i in row]) for row in picks), strict=True)
        return detection_loss(predict(model, list(images)), [torch.from_numpy(rows).float() for rows in boxes])

    train(model, batch_loss, steps=steps, rate=2.5e-3, seed=seed, checkpoint=checkpoint)
    return model


def _chances(samples: list[Labelled]) -> Array:
    """Frames of one video count for less than separate photos, and so do rotated copies, whose boxes are loose."""
    copies = defaultdict(list)
    for index, sample in enumerate(samples):
        copies[sample.photo].append(index)
    scene = {photo: re.sub(r"(_mp4|_\d{8}_\d{6}).*", r"\1", photo).lstrip("0123456789") or photo for photo in copies}
    frames = Counter(scene[photo] for photo in copies if scene[photo].endswith("_mp4") or scene[photo][0] == "_")
    chances = np.zeros(len(samples))
    for photo, indices in copies.items():
        areas = np.array([(samples[i].boxes[:, 2:4] - samples[i].boxes[:, :2]).prod(1).sum() + 1e-6 for i in indices])
        tightness = (areas.min() / areas) ** 4
        chances[indices] = tightness / tightness.sum() / max(1, frames[scene[photo]] / 12) ** 0.5
    return chances / chances.sum()


def _compose(rng: np.random.Generator, four: list[Labelled]) -> tuple[Image, Array]:
    """The first photo alone, or all four around a random point."""
    x, y = rng.integers(SIDE // 3, 2 * SIDE // 3, 2).tolist() if rng.random() < 0.35 else (SIDE, SIDE)
    canvas, rows = np.empty((SIDE, SIDE, 3), np.uint8), []
    for sample, (x0, y0, x1, y1) in zip(
        four, [(0, 0, x, y), (x, 0, SIDE, y), (0, y, x, SIDE), (x, y, SIDE, SIDE)], strict=True
    ):
        if x1 > x0 and y1 > y0:
            span = SIDE * np.exp(rng.uniform(-0.3, 0.5) if x == SIDE else rng.uniform(-0.7, 0.15))
            photo = cv2.cvtColor(cv2.imread(str(sample.path)), cv2.COLOR_BGR2RGB)  # type: ignore[arg-type]
            window, boxes = reframe(rng, photo, sample.boxes, (x1 - x0, y1 - y0), span)
            canvas[y0:y1, x0:x1] = recolour(rng, window)
            rows.append(boxes * [1, 1, 1, 1, 0] + [x0, y0, x0, y0, 0])
    return canvas, np.concatenate(rows)
