"""The parcel network, the baseline of the paper on goods and grippers, and their training."""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional as F

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import ConfigError
from pickcell.core.images import images_in, read_image
from pickcell_train.training.augment import recolour
from pickcell_train.training.loop import Schedule, train
from pickcell_train.training.mobilenet import LARGE, MobileNet

SIDE = 128
BASELINE_SIDE = 32
_RATE = 8e-4
_BASELINE_RATE = 2e-3
_BATCH = 32
_FEATURES = 960
_TEMPERATURE_BOUNDS = (0.3, 4)
_ROTATED_SHARE = 0.35
_COVERED_SHARE = 0.35


class ParcelNet(nn.Module):
    """Takes RGB in 0..255, and gives a logit for each class."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = MobileNet(LARGE)
        self.widen = nn.Conv2d(160, _FEATURES, 1, bias=False)
        self.norm = nn.BatchNorm2d(_FEATURES)
        self.decide = nn.Sequential(nn.Dropout(0.25), nn.Linear(_FEATURES, classes))

    def forward(self, image: Tensor) -> Tensor:
        coarse = self.backbone(image)[-1]
        return self.decide(F.hardswish(self.norm(self.widen(coarse))).mean((2, 3)))

    def load_imagenet(self) -> None:
        weights = self.backbone.load_imagenet()
        self.widen.load_state_dict({"weight": weights["blocks.6.0.conv.weight"]})
        self.norm.load_state_dict({name: weights[f"blocks.6.0.bn1.{name}"] for name in self.norm.state_dict()})


class Baseline(nn.Module):
    """The network of the paper on goods and grippers. It does not give the hidden layer's width, which is 128 here."""

    def __init__(self, classes: int, *, grey: bool) -> None:
        super().__init__()
        self.grey = grey
        self.hidden = nn.Sequential(
            nn.Conv2d(1 if grey else 3, 32, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(32, 32, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(32 * 8 * 8, 128),
            nn.ReLU(),
        )
        self.decide = nn.Linear(128, classes)

    def forward(self, image: Tensor) -> Tensor:
        if self.grey:
            image = image.mean(1, keepdim=True)
        return self.decide(self.hidden(image / 64 - 2))


class Calibrated(nn.Module):
    """What is exported: the probability of each class."""

    def __init__(self, network: nn.Module, labels: list[str], temperature: float) -> None:
        super().__init__()
        self.network = network
        self.labels = labels
        self.temperature = temperature

    def forward(self, image: Tensor) -> Tensor:
        return (self.network(image) / self.temperature).softmax(1)


def train_classifier(folder: Path, design: str, checkpoint: Path, steps: int, seed: int) -> tuple[Calibrated, int]:
    """Trains on `train/GOODS/KIND/` and calibrates on `val/`. `design` is `shipped`, `colour` or `grey`."""
    groups = sorted(folder.glob("train/*/*/"))
    if not groups:
        raise ConfigError(f"{folder}: expected photos in train/GOODS/KIND/")
    files = [images_in(group) for group in groups]
    labels = sorted({group.parent.name for group in groups})
    validation = _validation_photos(folder, labels)
    # A rare kind is drawn more often than its share of the photos.
    weights = np.sqrt([len(paths) for paths in files])

    torch.manual_seed(seed)
    network: ParcelNet | Baseline
    if design == "shipped":
        network = ParcelNet(len(labels))
        network.load_imagenet()
        side = SIDE
        rate = _RATE
    else:
        network = Baseline(len(labels), grey=design == "grey")
        side = BASELINE_SIDE
        rate = _BASELINE_RATE

    def draw(rng: np.random.Generator) -> tuple[Image, int]:
        kind = rng.choice(len(groups), p=weights / weights.sum())
        path = files[kind][rng.integers(len(files[kind]))]
        return _augment(rng, read_image(path), side), labels.index(groups[kind].parent.name)

    def criterion(logits: Tensor, truth: list[int]) -> Tensor:
        return F.cross_entropy(logits.float(), torch.tensor(truth, device=logits.device), label_smoothing=0.05)

    counts = [(str(group.relative_to(folder)), len(paths)) for group, paths in zip(groups, files, strict=True)]
    run = f"{counts} {design} {steps} {seed}"
    train(network, draw, criterion, Schedule(steps, _BATCH, rate, seed, checkpoint=checkpoint, fingerprint=run))
    return Calibrated(network, labels, _temperature(network.eval(), labels, validation, side)), side


def covered(rng: np.random.Generator, image: Image, share: float) -> Image:
    """A copy with a rectangle of one colour over that share of it, anywhere."""
    aspect = np.exp(rng.uniform(-0.6, 0.6))
    size = (np.sqrt(share) * np.array([aspect, 1 / aspect]) * image.shape[:2]).round().astype(int)
    top, left = rng.integers(np.subtract(image.shape[:2], size) + 1)
    colours = (rng.integers(0, 256, 3), 0, 255, 128)
    image = image.copy()
    image[top : top + size[0], left : left + size[1]] = colours[rng.integers(len(colours))]
    return image


def _validation_photos(folder: Path, trained_goods: list[str]) -> list[Path]:
    paths = sorted(folder.glob("val/*/*/*.jpg"))
    if not paths:
        raise ConfigError(f"{folder}: expected photos named *.jpg in val/GOODS/KIND/")
    untrained = {path.parts[-3] for path in paths}.difference(trained_goods)
    if untrained:
        raise ConfigError(f"{folder}: val/ has goods that train/ lacks: {', '.join(sorted(untrained))}")
    return paths


def _temperature(network: nn.Module, labels: list[str], paths: list[Path], side: int) -> float:
    """The one that makes the photos' true classes most likely."""
    images = (torch.tensor(_resized(read_image(path), side)) for path in paths)
    with torch.no_grad():
        logits = torch.cat([network(image.permute(2, 0, 1)[None].float()) for image in images])
    truth = torch.tensor([labels.index(path.parts[-3]) for path in paths])

    def loss(temperature: float) -> float:
        return F.cross_entropy(logits / temperature, truth).item()

    return float(minimize_scalar(loss, bounds=_TEMPERATURE_BOUNDS).x)


def _resized(image: Array, side: int) -> Image:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _augment(rng: np.random.Generator, image: Image, side: int) -> Image:
    """Crops and recolours the image, and sometimes rotates, mirrors or partly covers it."""
    height, width = image.shape[:2]
    left, top, right, bottom = (rng.uniform(0, 0.45, 4) ** 2 * (width, height, width, height)).astype(int)
    image = _resized(image[top : height - bottom, left : width - right], side)
    quarter_turns = int(rng.integers(4))
    if rng.random() < _ROTATED_SHARE:
        image = np.rot90(image, quarter_turns)
    direction = rng.choice([1, 1, -1])
    image = recolour(rng, np.ascontiguousarray(image[:, ::direction]))
    if rng.random() < _COVERED_SHARE:
        image = covered(rng, image, rng.uniform(0.02, 0.15))
    return image
