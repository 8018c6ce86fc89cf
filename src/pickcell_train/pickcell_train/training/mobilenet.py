"""The MBConv stages of MobileNetV3. The layers carry timm's names, so that its ImageNet weights load."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
STEM_CHANNELS = 16


class Block(NamedTuple):
    kernel: int
    expanded: int
    outputs: int
    stride: int
    squeezed: int
    """The channels inside its squeeze-and-excitation, or 0 for none."""


@dataclass(frozen=True)
class Design:
    pretrained: str
    frozen: str
    """The early layers and the depthwise kernels stay as pretrained: their gradients cost most of a step on a CPU."""
    first_stride: int
    stages: tuple[tuple[Block, ...], ...]
    relu_stages: int
    """So many of the first stages use ReLU, and the others hard swish."""


SMALL = Design(
    pretrained="timm/mobilenetv3_small_100.lamb_in1k",
    frozen=r"conv_stem|bn1|blocks\.0\.|blocks\.1\.0\.|.*conv_dw",
    first_stride=2,
    stages=(
        (Block(3, 72, 24, 2, 0), Block(3, 88, 24, 1, 0)),
        (Block(5, 96, 40, 2, 24), Block(5, 240, 40, 1, 64), Block(5, 240, 40, 1, 64)),
        (Block(5, 120, 48, 1, 32), Block(5, 144, 48, 1, 40)),
        (Block(5, 288, 96, 2, 72), Block(5, 576, 96, 1, 144), Block(5, 576, 96, 1, 144)),
    ),
    relu_stages=1,
)
LARGE = Design(
    pretrained="timm/mobilenetv3_large_100.ra_in1k",
    frozen=r"conv_stem|bn1|blocks\.[0-2]\.|blocks\.3\.0\.|.*conv_dw",
    first_stride=1,
    stages=(
        (Block(3, 64, 24, 2, 0), Block(3, 72, 24, 1, 0)),
        (Block(5, 72, 40, 2, 24), Block(5, 120, 40, 1, 32), Block(5, 120, 40, 1, 32)),
        (Block(3, 240, 80, 2, 0), Block(3, 200, 80, 1, 0), Block(3, 184, 80, 1, 0), Block(3, 184, 80, 1, 0)),
        (Block(3, 480, 112, 1, 120), Block(3, 672, 112, 1, 168)),
        (Block(5, 672, 160, 2, 168), Block(5, 960, 160, 1, 240), Block(5, 960, 160, 1, 240)),
    ),
    relu_stages=2,
)


def channel_means(x: Tensor) -> Tensor:
    if x.requires_grad:  # The gradient of `mean` comes in another memory layout than `x`, which is slow to add to.
        return x.sum((2, 3), keepdim=True) / (x.shape[2] * x.shape[3])
    return x.mean((2, 3), keepdim=True)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        squeezed = F.relu(self.conv_reduce(channel_means(x)))
        return x * F.hardsigmoid(self.conv_expand(squeezed))


class _Float32Conv(nn.Conv2d):
    """Stays out of bfloat16, where the gradient of a strided depthwise kernel is several times slower."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.requires_grad or self.weight.requires_grad):
            return super().forward(input)
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float()).to(input.dtype)


class MBConv(nn.Module):
    """An inverted residual block: expansion, depthwise convolution, squeeze-and-excitation, projection."""

    def __init__(self, inputs: int, block: Block, *, relu: bool) -> None:
        super().__init__()
        kernel, expanded, outputs, stride, squeezed = block
        self.conv_pw = nn.Conv2d(inputs, expanded, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(expanded)
        depthwise = _Float32Conv if stride > 1 else nn.Conv2d
        self.conv_dw = depthwise(expanded, expanded, kernel, stride, kernel // 2, groups=expanded, bias=False)
        self.bn2 = nn.BatchNorm2d(expanded)
        self.se = SqueezeExcite(expanded, squeezed) if squeezed else nn.Identity()
        self.conv_pwl = nn.Conv2d(expanded, outputs, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(outputs)
        self.act = nn.ReLU(inplace=True) if relu else nn.Hardswish()
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.act(self.bn1(self.conv_pw(x)))
        y = self.act(self.bn2(self.conv_dw(y)))
        y = self.bn3(self.conv_pwl(self.se(y)))
        return x + y if self.residual else y


class _FirstBlock(nn.Module):
    """A depthwise separable convolution, without expansion."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        channels = STEM_CHANNELS
        self.residual = stride == 1
        self.conv_dw = nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.se = nn.Identity() if self.residual else SqueezeExcite(channels, 8)
        self.conv_pw = nn.Conv2d(channels, channels, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        y = F.relu(self.bn1(self.conv_dw(x)))
        y = self.bn2(self.conv_pw(self.se(y)))
        return x + y if self.residual else y


class MobileNet(nn.Module):
    """Takes RGB in 0..255 and gives features at strides 8, 16 and 32."""

    CHANNELS = (24, 48, 96)
    """Of the small design."""

    def __init__(self, design: Design = SMALL) -> None:
        super().__init__()
        self.design = design
        self.conv_stem = nn.Conv2d(3, STEM_CHANNELS, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(STEM_CHANNELS)
        self.blocks = nn.ModuleList([nn.Sequential(_FirstBlock(design.first_stride))])
        channels = STEM_CHANNELS
        for number, stage in enumerate(design.stages):
            blocks = nn.Sequential()
            for block in stage:
                blocks.append(MBConv(channels, block, relu=number < design.relu_stages))
                channels = block.outputs
            self.blocks.append(blocks)
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.std = nn.Buffer(255 * torch.tensor(IMAGENET_STD).view(1, 3, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.stages(self.stem(image))

    def stem(self, image: Tensor) -> Tensor:
        """The features at stride 2. The kernel is divided by the standard deviation, in place of the image."""
        features = F.conv2d(image - self.mean, self.conv_stem.weight / self.std, stride=2, padding=1)
        return F.hardswish(self.bn1(features))

    def stages(self, stem: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = stem
        for stage in list(self.blocks)[:-3]:
            fine = stage(fine)
        middle = self.blocks[-2](self.blocks[-3](fine))
        return fine, middle, self.blocks[-1](middle)

    def load_imagenet(self) -> dict[str, Tensor]:
        """Loads the pretrained weights and returns them all, with those of the layers that are left out here."""
        weights = load_file(hf_hub_download(self.design.pretrained, "model.safetensors"))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        self.freeze()
        return weights

    def freeze(self) -> None:
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not re.match(self.design.frozen, name))
