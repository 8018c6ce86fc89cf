"""The region network, which marks the bars of the code in the middle of an upright window, and its training."""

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

WIDTH, HEIGHT = 128, 64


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
        fine = self.fine(centred / (centred.square().mean((2, 3), keepdim=True) + 4).sqrt())
        middle = self.middle(fine)
        return self.join_fine(fine + self.join_middle(middle + self.coarse(middle)))


def train_region(folder: Path, checkpoint: Path, steps: int, seed: int) -> nn.Module:
    """`folder` is from `write_codes`."""
    codes, bare = list[tuple[Path, Array]](), []
    for path in sorted(folder.glob("images/*.jpg")):
        rows = [row.split() for row in (folder / "labels" / f"{path.stem}.txt").read_text().splitlines()]
        codes += [(path, np.array(row[1:], float).reshape(-1, 2)) for row in rows if row[0] == "0"]
        bare += [path] * (not rows)
    if not codes or not bare:
        raise ConfigError(f"{folder}: expected rendered images with linear codes, and some without any code")

    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        mask = np.zeros((4 * HEIGHT, 4 * WIDTH), np.uint8)
        if rng.random() < 0.12:
            image = read_image(bare[rng.integers(len(bare))])
            quad = quad_of(
                rng.uniform(80, 300, 2), np.pi / 2 * rng.integers(4) + rng.normal(0, 0.2), rng.uniform(40, 260, 2)
            )
            grey, _ = window(image, quad, (WIDTH, HEIGHT))
        else:
            path, shares = codes[rng.integers(len(codes))]
            polygon = shares * (image := read_image(path)).shape[1::-1] - 0.5
            grey, to_image = window(image, _around(rng, polygon), (WIDTH, HEIGHT))
            cv2.fillPoly(
                mask, [np.round(4 * transformed(polygon, np.linalg.inv(to_image)) + 1.5).astype(np.int32)], [255]
            )
        return grey[..., None], cv2.resize(mask, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) / np.float32(255)

    def criterion(logits: Tensor, masks: list[Array]) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits[:, 0].float(), torch.tensor(np.stack(masks)).to(logits.device))

    torch.manual_seed(seed)
    train(network := RegionNet(), draw, criterion, Schedule(steps, 16, 5e-3, seed, 0.03, checkpoint, str(steps)))
    return network


def _around(rng: np.random.Generator, polygon: Array) -> Array:
    """A window such as a detector's box gives: upright to the bars, off centre, and often far too tall."""
    first, second, third, fourth = polygon[:: len(polygon) // 4]
    x, y = third + fourth - first - second
    angle = np.arctan2(-x, y) + rng.normal(0, 0.03) + np.pi * rng.integers(2)
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    low, high = (polygon @ axes).min(axis=0), (polygon @ axes).max(axis=0)
    size = (high - low) * np.exp(rng.uniform(0.08, (0.6, rng.choice([0.7, 2]))))
    size[1] = min(size[1], max(1.3 * size[0], 1.3 * (high - low)[1]))
    return quad_of(axes @ ((low + high) / 2 + rng.uniform(-0.35, 0.35, 2) * (size - high + low)), angle, size)
