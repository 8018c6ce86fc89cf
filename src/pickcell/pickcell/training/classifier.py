"""The recipe of the shipped goods classifier."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pickcell.arrays import Image
from pickcell.images import image_paths, read_image
from pickcell.training.augment import recolour
from pickcell.training.loop import Schedule, train
from pickcell.training.mobilenet import MobileNet

SIDE = 128
_BATCH = 48


class GoodsNet(nn.Module):
    """Takes RGB in 0..255 and gives one logit for each class."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.widen, self.norm = nn.Conv2d(MobileNet.CHANNELS[-1], 576, 1, bias=False), nn.BatchNorm2d(576)
        self.decide = nn.Sequential(nn.Dropout(0.2), nn.Linear(576, classes))

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.decide(F.hardswish(self.norm(self.widen(self.backbone(image)[-1]))).mean((2, 3)))
        return logits

    def load_imagenet(self) -> None:
        weights = self.backbone.load_imagenet()
        self.widen.load_state_dict({"weight": weights["blocks.5.0.conv.weight"]})
        self.norm.load_state_dict({name: weights[f"blocks.5.0.bn1.{name}"] for name in self.norm.state_dict()})


def train_classifier(folders: list[Path], checkpoint: Path, steps: int, seed: int) -> tuple[GoodsNet, list[str]]:
    """Trains on `FOLDER/CLASS/*.jpg`. Each such folder is drawn equally often, and `unknown` twice as often."""
    groups = [group for folder in folders for group in sorted(folder.iterdir()) if group.is_dir()]
    labels = sorted({group.name for group in groups})
    files = [image_paths([group]) for group in groups]
    chances = np.array([2 if group.name == "unknown" else 1 for group in groups])
    torch.manual_seed(seed)
    model = GoodsNet(len(labels))
    model.load_imagenet()

    def draw(rng: np.random.Generator) -> tuple[Image, int]:
        pick = rng.choice(len(groups), p=chances / chances.sum())
        return _vary(rng, read_image(files[pick][rng.integers(len(files[pick]))])), labels.index(groups[pick].name)

    def criterion(logits: Tensor, truth: list[int]) -> Tensor:
        return F.cross_entropy(logits.float(), torch.tensor(truth, device=logits.device), label_smoothing=0.03)

    run = f"{[(group.name, len(paths)) for group, paths in zip(groups, files, strict=True)]} {steps} {seed}"
    train(model, draw, criterion, Schedule(steps, _BATCH, 5e-4, seed, checkpoint=checkpoint, fingerprint=run))
    return model, labels


def _vary(rng: np.random.Generator, image: Image) -> Image:
    height, width = image.shape[:2]
    left, top, right, bottom = (rng.uniform(0, 0.15, 4) * ([width, height] * 2)).astype(int)
    image = cv2.resize(image[top : height - bottom, left : width - right], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    image = recolour(rng, np.ascontiguousarray(np.rot90(image, int(rng.integers(4)))))
    if rng.random() < 0.3:
        x, y, across, down = rng.integers((0, 0, 15, 15), (SIDE - 15, SIDE - 15, 60, 60))
        image[y : y + down, x : x + across] = rng.integers(0, 256, 3) if rng.random() < 0.5 else rng.integers(200, 256)
    return image
