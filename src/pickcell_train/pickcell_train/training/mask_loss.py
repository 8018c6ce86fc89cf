"""The loss of the mask head: BCE that weighs outlines most, and Dice so that small items and thin seams count."""

import torch
from torch import Tensor
from torch.nn import functional as F

_OUTLINE_WEIGHT = 6
_SEAM_WEIGHT = 4
_HAND_WEIGHT = 6
_BCE_WEIGHT = 3
_RARE_DICE_WEIGHT = 0.25
_DICE_SMOOTHING_CELLS = 30


def mask_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """`maps` holds each image's `Target.maps`."""
    targets = maps[:, :3]
    item, seam, hand, known, outlined, near_outline = maps.unbind(1)
    weights = [
        0.15 * known + outlined * (1 + _OUTLINE_WEIGHT * near_outline),
        outlined * (1 + item + _SEAM_WEIGHT * seam),
        outlined * (0.5 + _HAND_WEIGHT * hand),
    ]
    bce = F.binary_cross_entropy_with_logits(logits.float(), targets, torch.stack(weights, 1))

    probabilities = logits.float().sigmoid() * outlined[:, None]
    targets = targets * outlined[:, None]
    intersection = (probabilities * targets).sum((2, 3))
    total = (probabilities.square() + targets.square()).sum((2, 3))
    item_dice = _dice(intersection[:, 0], total[:, 0])
    # Most images have no seam and no hand, so those of the whole batch count as one.
    rare_dice = _dice(intersection[:, 1:].sum(0), total[:, 1:].sum(0))
    return _BCE_WEIGHT * bce + 1 - item_dice.mean() + _RARE_DICE_WEIGHT * (1 - rare_dice).sum()


def _dice(intersection: Tensor, total: Tensor) -> Tensor:
    return (2 * intersection + _DICE_SMOOTHING_CELLS) / (total + _DICE_SMOOTHING_CELLS)
