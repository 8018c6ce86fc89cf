"""One seeded, resumable training loop for both models."""

import copy
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pickcell.arrays import Image

_STEPS_PER_CHECKPOINT = 200
_log = logging.getLogger(__name__)


def train(
    model: nn.Module,
    batch_loss: Callable[[np.random.Generator], Tensor],
    *,
    steps: int,
    rate: float,
    seed: int,
    checkpoint: Path,
) -> None:
    """Trains with AdamW on a cosine schedule, and leaves the moving average of the weights in `model`."""
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    average = copy.deepcopy(model).state_dict()
    kernels, others = ([p for p in model.parameters() if (p.ndim > 1) == wanted] for wanted in (True, False))
    groups = [{"params": kernels, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        average, done = saved["average"], saved["step"]

    losses, started = [], time.monotonic()
    for step in range(done + 1, steps + 1):
        for group in optimiser.param_groups:
            group["lr"] = rate * min(1, step / 100) * (0.51 + 0.49 * math.cos(math.pi * step / steps))
        loss = batch_loss(np.random.default_rng([seed, step]))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimiser.step()
        for name, value in model.state_dict().items():
            if value.is_floating_point():
                average[name].lerp_(value, max(0.003, 10 / (step + 10)))
        losses.append(loss.item())
        if step % _STEPS_PER_CHECKPOINT == 0 or step == steps:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "average": average, "step": step}
            torch.save(state, partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            pace = (time.monotonic() - started) / len(losses)
            _log.info("step %d of %d: loss %.3f, %.2f s a step", step, steps, np.mean(losses), pace)
            losses, started = [], time.monotonic()
    model.load_state_dict(average)
    model.eval()


def predict(model: nn.Module, images: list[Image]) -> Any:
    """Runs the model on a batch of RGB images, in bfloat16 where the processor has it."""
    batch = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float()
    with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
        return model(batch)
