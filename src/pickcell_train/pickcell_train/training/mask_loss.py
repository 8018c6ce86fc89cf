"""The loss of the mask head: BCE that weighs outlines most, and Dice so that small items and thin seams count."""

import torch
from torch import Tensor
from torch.nn import functional as F

_OUTLINE_WEIGHT = 6
_SEAM_WEIGHT, _HAND_WEIGHT = 4, 6


def mask_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """`maps` holds each image's `Target.maps`."""
    wanted = maps[:, :3]
    item, seam, hand, known, outlined, near_outline = maps.unbind(1)
    weights = [
        0.15 * known + outlined * (1 + _OUTLINE_WEIGHT * near_outline),
        outlined * (1 + item + _SEAM_WEIGHT * seam),
        outlined * (0.5 + _HAND_WEIGHT * hand),
    ]
    entropy = F.binary_cross_entropy_with_logits(logits.float(), wanted, torch.stack(weights, 1))

    chances, wanted = logits.float().sigmoid() * outlined[:, None], wanted * outlined[:, None]
    shared, total = (chances * wanted).sum((2, 3)), (chances.square() + wanted.square()).sum((2, 3))
    item_dice = (2 * shared[:, 0] + 30) / (total[:, 0] + 30)
    # Most images have no seam and no hand, so those of the whole batch count as one.
    rare_dice = (2 * shared[:, 1:].sum(0) + 30) / (total[:, 1:].sum(0) + 30)
    return 3 * entropy + 1 - item_dice.mean() + 0.25 * (1 - rare_dice).sum()
