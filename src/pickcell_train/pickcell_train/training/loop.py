"""One seeded, resumable training loop for every model, on a CPU or a GPU, alone or under torchrun."""

import copy
import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from pickcell.core.arrays import Image
from pickcell.core.errors import ConfigError
from pickcell.core.progress import progress
from pickcell_train.training.tensors import read_tensors, write_tensors

_STEPS_PER_CHECKPOINT = 100
_MAX_WARM_UP_STEPS = 100
_MAX_GRADIENT_NORM = 10
_MIN_AVERAGE_UPDATE = 0.003
"""The least share that a step's weights get in the exponential moving average."""
_MIN_BATCH_PER_PROCESS = 2
_MAX_LOADER_WORKERS = 12
_log = logging.getLogger(__name__)
Example = tuple[Image, Any]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    seed: int
    weight_decay: float = 0.05
    checkpoint: Path | None = None
    fingerprint: str = ""
    """Stands for the data and settings. A checkpoint with another one is not resumed."""

    def learning_rate(self, step: int) -> float:
        """A linear warm-up, and a cosine decay to 2 % of `rate`."""
        warm_up_steps = min(_MAX_WARM_UP_STEPS, self.steps / 10)
        warm_up = min(1, step / warm_up_steps)
        decay = 0.51 + 0.49 * math.cos(math.pi * step / self.steps)
        return self.rate * warm_up * decay


@dataclass(frozen=True)
class _Batches(Dataset[list[Example]]):
    """An example depends only on the seed, the step and its place in the batch, however the work is shared."""

    draw: Callable[[np.random.Generator], Example]
    seed: int
    places: range

    def __getitem__(self, step: int) -> list[Example]:
        return [self.draw(np.random.default_rng([self.seed, step, place])) for place in self.places]


def is_leader() -> bool:
    """True for a lone process, and for the first one under torchrun."""
    return os.environ.get("RANK", "0") == "0"


def train(
    model: nn.Module,
    draw: Callable[[np.random.Generator], Example],
    criterion: Callable[[Any, list[Any]], Tensor],
    schedule: Schedule,
) -> list[float]:
    """Trains with AdamW on a cosine schedule, leaves the weights' moving average in `model`, and gives the losses."""
    with _processes() as (device, rank, world):
        if schedule.batch < _MIN_BATCH_PER_PROCESS * world:
            raise ConfigError(f"a batch of {schedule.batch} is too small to share among {world} processes")
        model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        state = _State(model, schedule)
        shared = nn.parallel.DistributedDataParallel(model) if world > 1 else model
        steps = range(len(state.losses) + 1, schedule.steps + 1)
        batches = _Batches(draw, schedule.seed, range(rank, schedule.batch, world))
        workers = 0 if device.type == "cpu" else min(_MAX_LOADER_WORKERS, (os.cpu_count() or 1) // world)
        loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, collate_fn=list)
        for examples in progress(loader, "Training") if rank == 0 else loader:
            images, truth = zip(*examples, strict=True)
            batch = torch.from_numpy(np.stack(images)).to(device).permute(0, 3, 1, 2).float()
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                output = shared(batch)
            step = state.step(criterion(output, list(truth)))
            checkpoint_is_due = step % _STEPS_PER_CHECKPOINT == 0 or step == schedule.steps
            if rank == 0 and schedule.checkpoint and checkpoint_is_due:
                state.save(schedule.checkpoint)
                recent_loss = np.mean(state.losses[-_STEPS_PER_CHECKPOINT:])
                _log.info("step %d of %d: loss %.3f", step, schedule.steps, recent_loss)
    model.load_state_dict(state.average)
    model.cpu().eval()
    return state.losses


class _State:
    """Everything that a checkpoint holds. It starts from the schedule's checkpoint if there is one."""

    def __init__(self, model: nn.Module, schedule: Schedule) -> None:
        self._model = model
        self._schedule = schedule
        self.average = copy.deepcopy(model.state_dict())
        self.losses: list[float] = []
        kernels = [parameter for parameter in model.parameters() if parameter.ndim > 1]
        others = [parameter for parameter in model.parameters() if parameter.ndim <= 1]
        groups = [{"params": kernels, "weight_decay": schedule.weight_decay}, {"params": others, "weight_decay": 0.0}]
        self._optimiser = torch.optim.AdamW(groups, foreach=True)
        if schedule.checkpoint and schedule.checkpoint.exists():
            self._resume(schedule.checkpoint)

    def step(self, loss: Tensor) -> int:
        """Takes one optimiser step, and returns its number."""
        step = len(self.losses) + 1
        if not math.isfinite(loss.item()):
            raise ConfigError(f"the loss is no number at step {step}: lower the rate")
        for group in self._optimiser.param_groups:
            group["lr"] = self._schedule.learning_rate(step)
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._model.parameters(), _MAX_GRADIENT_NORM)
        self._optimiser.step()
        update = max(_MIN_AVERAGE_UPDATE, 10 / (step + 10))
        for name, value in self._model.state_dict().items():
            if value.is_floating_point():
                self.average[name].lerp_(value, update)
        self.losses.append(loss.item())
        return step

    def save(self, path: Path) -> None:
        groups = {"model": self._model.state_dict(), "average": self.average, **self._optimiser.state_dict()["state"]}
        tensors = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
        write_tensors(path, tensors | {"run/losses": torch.tensor(self.losses)}, {"run": self._schedule.fingerprint})

    def _resume(self, path: Path) -> None:
        tensors, metadata = read_tensors(path)
        if metadata.get("run") != self._schedule.fingerprint:
            raise ConfigError(f"{path} is from a run with other data or settings: train into another folder")
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self._model.load_state_dict(groups.pop("model"))
        for name, value in groups.pop("average").items():
            self.average[name].copy_(value)
        self.losses = groups.pop("run")["losses"].tolist()
        moments = {int(index): values for index, values in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


@contextmanager
def _processes() -> Iterator[tuple[torch.device, int, int]]:
    """This process's device and rank, and the number of processes."""
    gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if gpu else torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device, 0, 1
        return
    distributed.init_process_group("nccl" if gpu else "gloo", device_id=device if gpu else None)
    try:
        yield device, distributed.get_rank(), distributed.get_world_size()
    finally:
        distributed.destroy_process_group()


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
