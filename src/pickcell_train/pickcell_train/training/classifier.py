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

SIDE, BASELINE_SIDE = 160, 32
_BATCH = 32
_WIDE = 960


class GoodsNet(nn.Module):
    """Takes RGB in 0..255. Gives a logit for each kind of product, and a unit vector for the photo's look."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.backbone = MobileNet(LARGE)
        self.widen, self.norm = nn.Conv2d(160, _WIDE, 1, bias=False), nn.BatchNorm2d(_WIDE)
        self.decide = nn.Sequential(nn.Dropout(0.25), nn.Linear(_WIDE, kinds))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = F.hardswish(self.norm(self.widen(self.backbone(image)[-1]))).mean((2, 3))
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
        stages = [
            (nn.Conv2d(inputs, 32, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)) for inputs in (1 if grey else 3, 32)
        ]
        self.hidden = nn.Sequential(*stages[0], *stages[1], nn.Flatten(), nn.Linear(32 * 8 * 8, 128), nn.ReLU())
        self.decide = nn.Linear(128, kinds)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.hidden((image.mean(1, keepdim=True) if self.grey else image) / 64 - 2)
        return self.decide(features), F.normalize(features.float())


class ByGoods(nn.Module):
    """What is exported: the chance of each class of goods, which is that of its kinds, and the look."""

    def __init__(self, network: nn.Module, kinds: list[str]) -> None:
        super().__init__()
        self.network, self.labels, self.temperature = network, sorted(set(kinds)), 1.0
        self.members = nn.Buffer(torch.tensor([[float(kind == label) for label in self.labels] for kind in kinds]))
        self.usual_look: Tensor = nn.Buffer(torch.zeros(1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, look = self.network(image)
        return self.chances(logits), F.normalize(look - self.usual_look)

    def chances(self, logits: Tensor) -> Tensor:
        return (logits.float() / self.temperature).softmax(1) @ self.members.to(logits.device)


def train_classifier(folder: Path, design: str, checkpoint: Path, steps: int, seed: int) -> tuple[ByGoods, int]:
    """Trains on `train/GOODS/KIND/` and calibrates on `val/`. `design` is `shipped`, `colour` or `grey`."""
    groups = sorted(folder.glob("train/*/*/"))
    if not groups:
        raise ConfigError(f"{folder}: expected photos in train/GOODS/KIND/")
    files, goods = list(map(images_in, groups)), np.array([group.parent.name for group in groups])
    # Each class is drawn equally often, but for the many kinds of unknown goods.
    weights = np.array(
        [len(paths) ** 0.5 / (4 if group.name == "rendered" else 1) for group, paths in zip(groups, files, strict=True)]
    )
    shares = {
        name: (5 if name == UNKNOWN else min(1, weights[goods == name].sum() / 15)) / weights[goods == name].sum()
        for name in goods
    }
    weights *= [shares[name] for name in goods]

    torch.manual_seed(seed)
    network = GoodsNet(len(groups)) if design == "shipped" else Baseline(len(groups), grey=design == "grey")
    side, rate = (SIDE, 8e-4) if isinstance(network, GoodsNet) else (BASELINE_SIDE, 2e-3)
    if isinstance(network, GoodsNet):
        network.load_imagenet()
    model = ByGoods(network, goods.tolist())

    def draw(rng: np.random.Generator) -> tuple[Image, int]:
        kind = rng.choice(len(groups), p=weights / weights.sum())
        return _vary(rng, read_image(files[kind][rng.integers(len(files[kind]))]), side), kind

    def criterion(output: tuple[Tensor, Tensor], truth: list[int]) -> Tensor:
        logits, kinds = output[0].float(), torch.tensor(truth, device=output[0].device)
        right = (model.chances(logits) * model.members.to(logits.device)[kinds]).sum(1)
        return F.cross_entropy(logits, kinds, label_smoothing=0.05) - 0.5 * right.log().mean()

    counts = [(str(group.relative_to(folder)), len(paths)) for group, paths in zip(groups, files, strict=True)]
    run = f"{counts} {design} {steps} {seed}"
    train(network, draw, criterion, Schedule(steps, _BATCH, rate, seed, checkpoint=checkpoint, fingerprint=run))
    _calibrate(model.eval(), sorted(folder.glob("val/*/*/*.jpg")), side)
    return model, side


def covered(rng: np.random.Generator, image: Image, share: float) -> Image:
    """With a rectangle of one colour over that share of it, anywhere."""
    aspect = np.exp(rng.uniform(-0.6, 0.6))
    size = (np.sqrt(share) * np.array([aspect, 1 / aspect]) * image.shape[:2]).round().astype(int)
    (top, left), image = rng.integers(np.subtract(image.shape[:2], size) + 1), image.copy()
    image[top : top + size[0], left : left + size[1]] = (rng.integers(0, 256, 3), 0, 255, 128)[rng.integers(4)]
    return image


def _calibrate(model: ByGoods, paths: list[Path], side: int) -> None:
    """Sets the temperature at which the chances of the true classes are highest, and the look that all goods share."""
    with torch.no_grad():
        images = (torch.tensor(_fitted(read_image(path), side)).permute(2, 0, 1)[None].float() for path in paths)
        logits, looks = map(torch.cat, zip(*map(model.network, images), strict=True))
    model.usual_look = looks.mean(0)
    truth = torch.tensor([model.labels.index(path.parts[-3]) for path in paths])

    def loss(temperature: float) -> float:
        model.temperature = float(temperature)
        return F.nll_loss((model.chances(logits) + 1e-9).log(), truth).item()

    loss(minimize_scalar(loss, bounds=(0.3, 4)).x)


def _fitted(image: Array, side: int) -> Image:
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _vary(rng: np.random.Generator, image: Image, side: int) -> Image:
    height, width = image.shape[:2]
    left, top, right, bottom = (rng.uniform(0, 0.45, 4) ** 2 * ([width, height] * 2)).astype(int)
    image = _fitted(image[top : height - bottom, left : width - right], side)
    image = np.rot90(image, int(rng.integers(4)) * (rng.random() < 0.35))[:, :: rng.choice([1, 1, -1])]
    image = recolour(rng, np.ascontiguousarray(image))
    return covered(rng, image, rng.uniform(0.02, 0.15)) if rng.random() < 0.35 else image
