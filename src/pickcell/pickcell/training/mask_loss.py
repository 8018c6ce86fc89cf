"""The loss of the mask head: BCE that weighs outlines most, and Dice so that small items and thin seams count."""

import torch
from torch import Tensor
from torch.nn import functional as F

_OUTLINE_WEIGHT = 6
_SEAM_WEIGHT = 4


def mask_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """`maps` holds each image's `Target.maps`."""
    wanted, known, near_outline = maps[:, :2], maps[:, 2:4], maps[:, 4:]
    item, seam = wanted[:, :1], wanted[:, 1:]
    outlined = known[:, 1:]
    weights = torch.cat([0.15 * known[:, :1] + outlined * (1 + _OUTLINE_WEIGHT * near_outline), outlined], 1)
    weights[:, 1:] *= 1 + item + _SEAM_WEIGHT * seam
    entropy = F.binary_cross_entropy_with_logits(logits.float(), wanted, weights)

    chances, wanted = logits.float().sigmoid() * outlined, wanted * outlined
    shared, total = (chances * wanted).sum((2, 3)), (chances.square() + wanted.square()).sum((2, 3))
    item_dice = (2 * shared[:, 0] + 30) / (total[:, 0] + 30)
    # Most images have no seam, so the seams of the whole batch count as one.
    seam_dice = (2 * shared[:, 1].sum() + 30) / (total[:, 1].sum() + 30)
    return 2 * entropy + 1 - item_dice.mean() + 0.25 * (1 - seam_dice)
