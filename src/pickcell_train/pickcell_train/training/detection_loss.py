"""The detector's loss: BCE, CIoU and distribution focal loss over task-aligned assignments."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from pickcell_train.training.eodnet import BINS, STRIDES
from pickcell_train.training.recipe import Recipe

_CELLS_PER_BOX = 10
_CROWD_POWER = 0.35


def detection_loss(levels: list[Tensor], truth: list[Tensor], recipe: Recipe) -> Tensor:
    """`truth` holds each image's rows of x0, y0, x1, y1 and class."""
    raw = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], 1)
    logits = raw[..., 4 * BINS :].float()
    centres, strides = (cells.to(raw.device) for cells in _cells(levels))
    origins, outward = centres.repeat(1, 2), strides * logits.new_tensor([-1, -1, 1, 1])
    steps = logits.new_tensor(range(BINS))

    with torch.no_grad():
        odds = raw[..., : 4 * BINS].float().clamp(-60, 60).exp().view(len(raw), -1, 4, BINS)
        boxes = origins + outward * (odds @ steps) / (odds @ torch.ones_like(steps))
        assigned = [_assign(*image, centres, strides) for image in zip(boxes, logits.sigmoid(), truth, strict=True)]
    wanted_boxes, wanted_scores = (torch.stack(part) for part in zip(*assigned, strict=True))
    weight = wanted_scores.sum(2)
    used = _, cell = torch.nonzero(weight, as_tuple=True)

    bins = raw[used][:, : 4 * BINS].float().reshape(-1, 4, BINS)
    placed = origins[cell] + outward[cell] * (bins.softmax(2) @ steps)
    sides = ((wanted_boxes[used] - origins[cell]) / outward[cell]).clamp(0, BINS - 1.01)
    two_bins = (1 - (sides[..., None] - steps).abs()).clamp(min=0)
    focal = -(two_bins * bins.log_softmax(2)).sum(2).mean(1)
    overlap = (iou if "ciou" in recipe.without else complete_iou)(placed, wanted_boxes[used])
    placement = recipe.box_weight * (1 - overlap) + (0 if "dfl" in recipe.without else 1.5) * focal
    # BCE alone is slow to tell rare classes apart.
    naming = F.cross_entropy(logits[used], wanted_scores[used].argmax(1), reduction="none")
    # A pallet of cartons must not drown the single items of the batch.
    shares = logits.new_tensor([max(1, len(rows)) ** -_CROWD_POWER for rows in truth])[:, None]
    scoring = F.binary_cross_entropy_with_logits(logits, wanted_scores, shares[..., None], reduction="sum")
    weight = weight * shares
    return (scoring + ((placement + naming) * weight[used]).sum()) / weight.sum().clamp(min=1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    common = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    return common / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - common + 1e-6)


def complete_iou(a: Tensor, b: Tensor) -> Tensor:
    overlap = iou(a, b)
    diagonal = (torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])).square().sum(1)
    apart = ((a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2).square().sum(1)
    slope_a, slope_b = (torch.atan2(box[:, 2] - box[:, 0], box[:, 3] - box[:, 1] + 1e-6) for box in (a, b))
    shape = (2 / math.pi * (slope_a - slope_b)) ** 2
    return overlap - apart / (diagonal + 1e-6) - shape * (shape / (shape - overlap + 1 + 1e-6)).detach()


def _cells(levels: list[Tensor]) -> tuple[Tensor, Tensor]:
    centres, strides = [], []
    for level, stride in zip(levels, STRIDES, strict=True):
        rows_and_columns = torch.cartesian_prod(torch.arange(level.shape[2]), torch.arange(level.shape[3]))
        centres.append((rows_and_columns.flip(1) + 0.5) * stride)
        strides.append(torch.full((len(rows_and_columns), 1), stride))
    return torch.cat(centres), torch.cat(strides)


def _assign(boxes: Tensor, scores: Tensor, truth: Tensor, centres: Tensor, strides: Tensor) -> tuple[Tensor, Tensor]:
    """Gives each true box the cells inside it that already predict it best, and each cell at most one box."""
    if not len(truth):
        return torch.zeros_like(boxes), torch.zeros_like(scores)
    true_boxes, classes = truth[:, None, :4], truth[:, 4].long()
    sides = torch.cat([centres - true_boxes[..., :2], true_boxes[..., 2:] - centres], 2)
    able = (sides.amin(2) > 0) & (sides.amax(2) < (BINS - 1) * strides.T)
    overlap = iou(true_boxes, boxes[None]) * able
    merit = scores.T[classes].sqrt() * overlap**6
    chosen = able & (merit >= merit.topk(_CELLS_PER_BOX, 1).values[:, -1:])
    owner = (overlap * chosen).argmax(0)
    chosen &= torch.arange(len(truth), device=truth.device)[:, None] == owner
    merit, overlap = merit * chosen, overlap * chosen
    quality = (merit / (merit.amax(1, keepdim=True) + 1e-20) * overlap.amax(1, keepdim=True)).amax(0)
    return truth[owner, :4], F.one_hot(classes[owner], scores.shape[1]) * quality[:, None]
