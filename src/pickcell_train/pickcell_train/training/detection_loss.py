"""The detector's loss: BCE, CIoU and distribution focal loss over task-aligned assignments."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from pickcell_train.training.eodnet import BINS, BOX_CHANNELS, MAX_LOGIT, STRIDES
from pickcell_train.training.recipe import Recipe

_CELLS_PER_BOX = 10
_ALIGNMENT_IOU_POWER = 6
_DFL_WEIGHT = 1.5
_CROWD_POWER = 0.35
"""An image weighs as its number of boxes to minus this power, so that a pallet does not drown the single items."""


def detection_loss(levels: list[Tensor], truth: list[Tensor], recipe: Recipe) -> Tensor:
    """`truth` holds each image's rows of x0, y0, x1, y1 and class."""
    raw = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], 1)
    logits = raw[..., BOX_CHANNELS:].float()
    centres, strides = (cells.to(raw.device) for cells in _cells(levels))
    # A box is `origins + outward * distances`, with the distances to its four sides in strides.
    origins = centres.repeat(1, 2)
    outward = strides * logits.new_tensor([-1, -1, 1, 1])
    bins = logits.new_tensor(range(BINS))

    with torch.no_grad():
        odds = raw[..., :BOX_CHANNELS].float().clamp(-MAX_LOGIT, MAX_LOGIT).exp().view(len(raw), -1, 4, BINS)
        boxes = origins + outward * (odds @ bins) / (odds @ torch.ones_like(bins))
        assigned = [_assign(*image, centres, strides) for image in zip(boxes, logits.sigmoid(), truth, strict=True)]
    target_boxes, target_scores = (torch.stack(part) for part in zip(*assigned, strict=True))
    cell_weights = target_scores.sum(2)
    positives = torch.nonzero(cell_weights, as_tuple=True)
    _, cells = positives

    bin_logits = raw[positives][:, :BOX_CHANNELS].float().reshape(-1, 4, BINS)
    predicted_boxes = origins[cells] + outward[cells] * (bin_logits.softmax(2) @ bins)
    target_distances = (target_boxes[positives] - origins[cells]) / outward[cells]
    dfl = _distribution_focal_loss(bin_logits, target_distances, bins)
    dfl_weight = 0 if "dfl" in recipe.without else _DFL_WEIGHT
    overlap = iou if "ciou" in recipe.without else complete_iou
    box_loss = recipe.box_weight * (1 - overlap(predicted_boxes, target_boxes[positives])) + dfl_weight * dfl
    # BCE alone is slow to tell rare classes apart.
    class_loss = F.cross_entropy(logits[positives], target_scores[positives].argmax(1), reduction="none")

    image_weights = logits.new_tensor([max(1, len(rows)) ** -_CROWD_POWER for rows in truth])[:, None]
    score_loss = F.binary_cross_entropy_with_logits(logits, target_scores, image_weights[..., None], reduction="sum")
    cell_weights = cell_weights * image_weights
    positive_loss = ((box_loss + class_loss) * cell_weights[positives]).sum()
    return (score_loss + positive_loss) / cell_weights.sum().clamp(min=1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    common_sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    intersection = common_sides.clamp(min=0).prod(-1)
    union = _area(a) + _area(b) - intersection
    return intersection / (union + 1e-6)


def complete_iou(a: Tensor, b: Tensor) -> Tensor:
    """CIoU: the IoU, less penalties for the distance between the centres and for unlike aspect ratios."""
    overlap = iou(a, b)
    diagonal_squared = (torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])).square().sum(1)
    distance_squared = ((a[:, :2] + a[:, 2:] - b[:, :2] - b[:, 2:]) / 2).square().sum(1)
    aspect_penalty = (2 / math.pi * (_aspect_angle(a) - _aspect_angle(b))) ** 2
    alpha = (aspect_penalty / (aspect_penalty - overlap + 1 + 1e-6)).detach()
    return overlap - distance_squared / (diagonal_squared + 1e-6) - aspect_penalty * alpha


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def _aspect_angle(boxes: Tensor) -> Tensor:
    return torch.atan2(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1] + 1e-6)


def _distribution_focal_loss(bin_logits: Tensor, distances: Tensor, bins: Tensor) -> Tensor:
    """The cross-entropy against the two bins on either side of each distance, averaged over a box's sides."""
    distances = distances.clamp(0, BINS - 1.01)
    two_bins = (1 - (distances[..., None] - bins).abs()).clamp(min=0)
    return -(two_bins * bin_logits.log_softmax(2)).sum(2).mean(1)


def _cells(levels: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The centre and the stride of every cell, in pixels."""
    centres = []
    strides = []
    for level, stride in zip(levels, STRIDES, strict=True):
        rows_and_columns = torch.cartesian_prod(torch.arange(level.shape[2]), torch.arange(level.shape[3]))
        centres.append((rows_and_columns.flip(1) + 0.5) * stride)
        strides.append(torch.full((len(rows_and_columns), 1), stride))
    return torch.cat(centres), torch.cat(strides)


def _assign(boxes: Tensor, scores: Tensor, truth: Tensor, centres: Tensor, strides: Tensor) -> tuple[Tensor, Tensor]:
    """Gives each true box the cells inside it that already predict it best, and each cell at most one box.

    Returns each cell's target box and target scores.
    """
    if not len(truth):
        return torch.zeros_like(boxes), torch.zeros_like(scores)
    true_boxes = truth[:, None, :4]
    classes = truth[:, 4].long()
    distances = torch.cat([centres - true_boxes[..., :2], true_boxes[..., 2:] - centres], 2)
    is_inside = distances.amin(2) > 0
    is_in_reach = distances.amax(2) < (BINS - 1) * strides.T
    candidates = is_inside & is_in_reach
    overlap = iou(true_boxes, boxes[None]) * candidates
    alignment = scores.T[classes].sqrt() * overlap**_ALIGNMENT_IOU_POWER
    chosen = candidates & (alignment >= alignment.topk(_CELLS_PER_BOX, 1).values[:, -1:])
    owner = (overlap * chosen).argmax(0)
    chosen &= torch.arange(len(truth), device=truth.device)[:, None] == owner
    alignment = alignment * chosen
    best_overlap = (overlap * chosen).amax(1, keepdim=True)
    quality = (alignment / (alignment.amax(1, keepdim=True) + 1e-20) * best_overlap).amax(0)
    return truth[owner, :4], F.one_hot(classes[owner], scores.shape[1]) * quality[:, None]
