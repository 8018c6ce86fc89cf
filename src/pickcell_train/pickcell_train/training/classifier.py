"""The goods classifier, the paper's baseline, and their training."""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional as F

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import ConfigError
from pickcell.core.goods import UNKNOWN
from pickcell.core.images import images_in, read_image
from pickcell_train.training.augment import recolour
from pickcell_train.training.loop import Schedule, train
from pickcell_train.training.mobilenet import LARGE, MobileNet

SIDE = 160
BASELINE_SIDE = 32
_RATE = 8e-4
_BASELINE_RATE = 2e-3
_BATCH = 32
_EMBEDDING_SIZE = 960
_RENDERED_WEIGHT = 0.25
"""Of a kind of rendered views, beside a kind with as many real photos."""
_UNKNOWN_CLASS_WEIGHT = 5
"""Unknown goods are drawn this many times as often as another class, because they are of many kinds."""
_FULL_CLASS_WEIGHT = 15
"""A class whose kinds weigh less than this together is drawn less often, in proportion."""
_TEMPERATURE_BOUNDS = (0.3, 4)
_ROTATED_SHARE = 0.35
_COVERED_SHARE = 0.35


class GoodsNet(nn.Module):
    """Takes RGB in 0..255. Gives a logit for each kind of product, and the photo's look: an embedding of length 1."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.backbone = MobileNet(LARGE)
        self.widen = nn.Conv2d(160, _EMBEDDING_SIZE, 1, bias=False)
        self.norm = nn.BatchNorm2d(_EMBEDDING_SIZE)
        self.decide = nn.Sequential(nn.Dropout(0.25), nn.Linear(_EMBEDDING_SIZE, kinds))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        coarse = self.backbone(image)[-1]
        features = F.hardswish(self.norm(self.widen(coarse))).mean((2, 3))
        return self.decide(features), F.normalize(features.float())

    def load_imagenet(self) -> None:
        weights = self.backbone.load_imagenet()
        self.widen.load_state_dict({"weight": weights["blocks.6.0.conv.weight"]})
        self.norm.load_state_dict({name: weights[f"blocks.6.0.bn1.{name}"] for name in self.norm.state_dict()})


class Baseline(nn.Module):
    """The network of the paper on goods and grippers. It does not give the hidden layer's width, which is 128 here."""

    def __init__(self, kinds: int, *, grey: bool) -> None:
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
        self.decide = nn.Linear(128, kinds)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        if self.grey:
            image = image.mean(1, keepdim=True)
        features = self.hidden(image / 64 - 2)
        return self.decide(features), F.normalize(features.float())


class ByGoods(nn.Module):
    """What is exported: the probability of each class of goods, which is the sum over its kinds, and the look."""

    def __init__(self, network: nn.Module, kinds: list[str]) -> None:
        super().__init__()
        self.network = network
        self.labels = sorted(set(kinds))
        self.temperature = 1.0
        self.members = nn.Buffer(torch.tensor([[float(kind == label) for label in self.labels] for kind in kinds]))
        self.usual_look: Tensor = nn.Buffer(torch.zeros(1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, look = self.network(image)
        return self.probabilities(logits), F.normalize(look - self.usual_look)

    def probabilities(self, logits: Tensor) -> Tensor:
        return (logits.float() / self.temperature).softmax(1) @ self.members.to(logits.device)


def train_classifier(folder: Path, design: str, checkpoint: Path, steps: int, seed: int) -> tuple[ByGoods, int]:
    """Trains on `train/GOODS/KIND/` and calibrates on `val/`. `design` is `shipped`, `colour` or `grey`."""
    groups = sorted(folder.glob("train/*/*/"))
    if not groups:
        raise ConfigError(f"{folder}: expected photos in train/GOODS/KIND/")
    files = [images_in(group) for group in groups]
    goods = np.array([group.parent.name for group in groups])
    validation = _validation_photos(folder, goods)
    probabilities = _sampling_probabilities(groups, files, goods)

    torch.manual_seed(seed)
    network: GoodsNet | Baseline
    if design == "shipped":
        network = GoodsNet(len(groups))
        network.load_imagenet()
        side = SIDE
        rate = _RATE
    else:
        network = Baseline(len(groups), grey=design == "grey")
        side = BASELINE_SIDE
        rate = _BASELINE_RATE
    model = ByGoods(network, goods.tolist())

    def draw(rng: np.random.Generator) -> tuple[Image, int]:
        kind = rng.choice(len(groups), p=probabilities)
        path = files[kind][rng.integers(len(files[kind]))]
        return _augment(rng, read_image(path), side), kind

    def criterion(output: tuple[Tensor, Tensor], truth: list[int]) -> Tensor:
        """The cross-entropy of the kinds, and half that of the classes."""
        logits = output[0].float()
        kinds = torch.tensor(truth, device=logits.device)
        true_class = model.members.to(logits.device)[kinds]
        class_probability = (model.probabilities(logits) * true_class).sum(1)
        return F.cross_entropy(logits, kinds, label_smoothing=0.05) - 0.5 * class_probability.log().mean()

    counts = [(str(group.relative_to(folder)), len(paths)) for group, paths in zip(groups, files, strict=True)]
    run = f"{counts} {design} {steps} {seed}"
    train(network, draw, criterion, Schedule(steps, _BATCH, rate, seed, checkpoint=checkpoint, fingerprint=run))
    _calibrate(model.eval(), validation, side)
    return model, side


def covered(rng: np.random.Generator, image: Image, share: float) -> Image:
    """A copy with a rectangle of one colour over that share of it, anywhere."""
    aspect = np.exp(rng.uniform(-0.6, 0.6))
    size = (np.sqrt(share) * np.array([aspect, 1 / aspect]) * image.shape[:2]).round().astype(int)
    top, left = rng.integers(np.subtract(image.shape[:2], size) + 1)
    colours = (rng.integers(0, 256, 3), 0, 255, 128)
    image = image.copy()
    image[top : top + size[0], left : left + size[1]] = colours[rng.integers(len(colours))]
    return image


def _validation_photos(folder: Path, trained_goods: Array) -> list[Path]:
    paths = sorted(folder.glob("val/*/*/*.jpg"))
    if not paths:
        raise ConfigError(f"{folder}: expected photos named *.jpg in val/GOODS/KIND/")
    untrained = {path.parts[-3] for path in paths}.difference(trained_goods)
    if untrained:
        raise ConfigError(f"{folder}: val/ has goods that train/ lacks: {', '.join(sorted(untrained))}")
    return paths


def _sampling_probabilities(groups: list[Path], files: list[list[Path]], goods: Array) -> Array:
    """How often each kind is drawn. Within its class, a kind weighs as the square root of its number of photos."""
    weights = np.array([len(paths) ** 0.5 for paths in files])
    weights[[group.name == "rendered" for group in groups]] *= _RENDERED_WEIGHT
    for name in np.unique(goods):
        total = weights[goods == name].sum()
        class_weight = _UNKNOWN_CLASS_WEIGHT if name == UNKNOWN else min(1, total / _FULL_CLASS_WEIGHT)
        weights[goods == name] *= class_weight / total
    return weights / weights.sum()


def _calibrate(model: ByGoods, paths: list[Path], side: int) -> None:
    """Sets the temperature that makes the true classes most likely, and the mean look of all goods."""
    outputs = []
    with torch.no_grad():
        for path in paths:
            image = torch.tensor(_resized(read_image(path), side))
            outputs.append(model.network(image.permute(2, 0, 1)[None].float()))
    logits, looks = map(torch.cat, zip(*outputs, strict=True))
    model.usual_look = looks.mean(0)
    truth = torch.tensor([model.labels.index(path.parts[-3]) for path in paths])

    def loss(temperature: float) -> float:
        model.temperature = float(temperature)
        return F.nll_loss((model.probabilities(logits) + 1e-9).log(), truth).item()

    model.temperature = float(minimize_scalar(loss, bounds=_TEMPERATURE_BOUNDS).x)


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
