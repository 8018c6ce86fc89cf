"""The network that reads the symbols along a scan line, and its training."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pickcell.core.arrays import Array
from pickcell.perception.barcodes.alphabet import CLASSES, CODE128, MIRROR, STRIDE, spell
from pickcell_train.rendering.scan_lines import random_stripes, random_symbols, scan
from pickcell_train.training.loop import Schedule, train

LENGTH = 384
_WIDTH = 96
_NO_CODE_SHARE = 0.08
_MIRRORED_SHARE = 0.5


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = (0, (dilation * (kernel - 1) + 1 - stride) // 2)
    layer = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), padding, (1, dilation), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class LineReader(nn.Module):
    """Each row of its input is a line. Gives the classes' logits, and last that of being a symbol's middle."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(1, 32, 8, 2), nn.ReLU(), _conv(32, _WIDTH, 4, 2))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), _conv(_WIDTH, _WIDTH, 3, 1, dilation), nn.ReLU(), _conv(_WIDTH, _WIDTH, 3))
            for dilation in (1, 2, 4, 8, 2, 1)
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(_WIDTH, CLASSES + 1, 1))

    def forward(self, lines: Tensor) -> Tensor:
        centred = lines - lines.mean(3, keepdim=True)
        variance = centred.square().mean(3, keepdim=True)
        x = self.stem(centred / (variance + 1e-6).sqrt())
        for block in self.blocks:
            x = x + 0.5 * block(x)
        return self.head(x)


def draw_line(rng: np.random.Generator) -> tuple[Array, Array]:
    """A line, and two rows with a value for each output cell: its class, and how near to the symbol's middle it is."""
    truth = np.zeros((2, LENGTH // STRIDE), np.float32)
    if rng.random() < _NO_CODE_SHARE:
        line, _ = scan(rng, random_stripes(rng), np.empty(0), LENGTH, rng.uniform(0.2, 1.2))
    else:
        classes = random_symbols(rng)
        max_blur = 1.45 if classes[0] < CODE128 else 1.1
        line, bounds = scan(rng, *spell(classes), LENGTH, rng.uniform(0.2, max_blur))
        cell_centres = STRIDE * (np.arange(truth.shape[1]) + 0.5)
        phases = (cell_centres - bounds[:, :1]) / (bounds[:, 1:] - bounds[:, :1])
        symbols, cells = np.nonzero((phases >= 0) & (phases < 1))
        truth[0, cells] = classes[symbols]
        truth[1, cells] = np.sin(np.pi * phases[symbols, cells]) ** 2
    if rng.random() < _MIRRORED_SHARE:
        line = line[::-1]
        truth = np.stack([MIRROR[truth[0].astype(int)], truth[1]])[:, ::-1]
    return line.astype(np.float32)[None, :, None], truth


def train_line_reader(checkpoint: Path, steps: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    network = LineReader()
    run = f"lines {steps} {seed}"
    schedule = Schedule(
        steps, batch=48, rate=4e-3, seed=seed, weight_decay=0.03, checkpoint=checkpoint, fingerprint=run
    )
    train(network, draw_line, _loss, schedule)
    return network


def _loss(output: Tensor, truth: list[Array]) -> Tensor:
    """The cross-entropy of the classes, weighted towards the symbols' middles, and the BCE of those middles."""
    targets = torch.tensor(np.stack(truth)).float().to(output.device)
    classes = targets[:, 0].long().flatten()
    middles = targets[:, 1].flatten()
    class_logits, middle_logits = torch.split(output.permute(0, 2, 3, 1).flatten(0, 2), [CLASSES, 1], 1)
    cross_entropy = F.cross_entropy(class_logits.float(), classes, reduction="none")
    class_loss = (cross_entropy * (0.15 + middles)).mean()
    middle_loss = F.binary_cross_entropy_with_logits(middle_logits.float().flatten(), middles)
    return class_loss + 2 * middle_loss
