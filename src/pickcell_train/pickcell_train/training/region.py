"""The region network, which marks the bars of the code in the middle of an upright window, and its training."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pickcell.core.arrays import Array
from pickcell.core.errors import ConfigError
from pickcell.core.images import read_image
from pickcell.perception.barcodes.polygons import quad_of, transformed
from pickcell.perception.barcodes.rectify import window
from pickcell_train.training.eodnet import conv
from pickcell_train.training.loop import Schedule, train

WIDTH = 128
HEIGHT = 64
_MASK_OVERSAMPLING = 4
_NO_CODE_SHARE = 0.12
_LINEAR_CLASS = "0"


def _down(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class RegionNet(nn.Module):
    """Takes a grey window, and gives a logit for each of its pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_down(1, 16), _down(16, 32), conv(32, 32, 3))
        self.middle = nn.Sequential(_down(32, 32), conv(32, 32, 3))
        self.coarse = nn.Sequential(_down(32, 48), conv(48, 48, 3), conv(48, 32, 3), nn.Upsample(scale_factor=2))
        self.join_middle = nn.Sequential(conv(32, 32, 3), nn.Upsample(scale_factor=2))
        self.join_fine = nn.Sequential(conv(32, 32, 3), nn.Conv2d(32, 16, 1), nn.PixelShuffle(4))

    def forward(self, grey: Tensor) -> Tensor:
        centred = grey - grey.mean((2, 3), keepdim=True)
        variance = centred.square().mean((2, 3), keepdim=True)
        fine = self.fine(centred / (variance + 4).sqrt())
        middle = self.middle(fine)
        return self.join_fine(fine + self.join_middle(middle + self.coarse(middle)))


def train_region(folder: Path, checkpoint: Path, steps: int, seed: int) -> nn.Module:
    """`folder` is from `write_codes`."""
    codes, without_code = _read_labels(folder)
    if not codes or not without_code:
        raise ConfigError(f"{folder}: expected rendered images with linear codes, and some without any code")

    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        mask = np.zeros((_MASK_OVERSAMPLING * HEIGHT, _MASK_OVERSAMPLING * WIDTH), np.uint8)
        if rng.random() < _NO_CODE_SHARE:
            image = read_image(without_code[rng.integers(len(without_code))])
            grey, _ = window(image, _any_quad(rng), (WIDTH, HEIGHT))
        else:
            path, shares = codes[rng.integers(len(codes))]
            image = read_image(path)
            polygon = shares * image.shape[1::-1] - 0.5
            grey, to_image = window(image, _quad_around(rng, polygon), (WIDTH, HEIGHT))
            in_window = transformed(polygon, np.linalg.inv(to_image))
            in_mask = _MASK_OVERSAMPLING * in_window + (_MASK_OVERSAMPLING - 1) / 2
            cv2.fillPoly(mask, [np.round(in_mask).astype(np.int32)], [255])
        return grey[..., None], cv2.resize(mask, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) / np.float32(255)

    def criterion(logits: Tensor, masks: list[Array]) -> Tensor:
        targets = torch.tensor(np.stack(masks)).to(logits.device)
        return F.binary_cross_entropy_with_logits(logits[:, 0].float(), targets)

    torch.manual_seed(seed)
    network = RegionNet()
    run = f"region {steps} {seed} {_digest(codes, without_code)}"
    schedule = Schedule(
        steps, batch=16, rate=5e-3, seed=seed, weight_decay=0.03, checkpoint=checkpoint, fingerprint=run
    )
    train(network, draw, criterion, schedule)
    return network


def _read_labels(folder: Path) -> tuple[list[tuple[Path, Array]], list[Path]]:
    """Each linear code's image and polygon, and the images without any code."""
    codes = []
    without_code = []
    for path in sorted(folder.glob("images/*.jpg")):
        rows = (folder / "labels" / f"{path.stem}.txt").read_text().splitlines()
        if not rows:
            without_code.append(path)
        for label, *numbers in map(str.split, rows):
            if label == _LINEAR_CLASS:
                codes.append((path, np.array(numbers, float).reshape(-1, 2)))
    return codes, without_code


def _digest(codes: list[tuple[Path, Array]], without_code: list[Path]) -> str:
    """A hash of the images and their polygons. It does not depend on where the folder is."""
    digest = hashlib.sha256()
    for path, polygon in codes:
        digest.update(path.read_bytes())
        digest.update(polygon.tobytes())
    for path in without_code:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _any_quad(rng: np.random.Generator) -> Array:
    centre = rng.uniform(80, 300, 2)
    angle = np.pi / 2 * rng.integers(4) + rng.normal(0, 0.2)
    size = rng.uniform(40, 260, 2)
    return quad_of(centre, angle, size)


def _quad_around(rng: np.random.Generator, polygon: Array) -> Array:
    """A window such as a detector's box gives: upright to the bars, off centre, and often far too tall."""
    first, second, third, fourth = polygon[:: len(polygon) // 4]
    x, y = third + fourth - first - second
    angle = np.arctan2(-x, y) + rng.normal(0, 0.03) + np.pi * rng.integers(2)
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    upright = polygon @ axes
    low = upright.min(axis=0)
    high = upright.max(axis=0)
    max_log_growth = (0.6, rng.choice([0.7, 2]))
    size = (high - low) * np.exp(rng.uniform(0.08, max_log_growth))
    max_height = 1.3 * max(size[0], high[1] - low[1])
    size[1] = min(size[1], max_height)
    centre = (low + high) / 2 + rng.uniform(-0.35, 0.35, 2) * (size - high + low)
    return quad_of(axes @ centre, angle, size)
