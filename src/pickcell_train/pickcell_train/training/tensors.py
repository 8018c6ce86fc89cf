"""Weights and checkpoints on disk. They are safetensors files, so opening one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pickcell.core.errors import ConfigError


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: Mapping[str, Any]) -> None:
    """An interruption leaves the old file whole."""
    on_cpu = {name: value.cpu().contiguous() for name, value in tensors.items()}
    partial = path.with_suffix(".partial")
    partial.write_bytes(save(on_cpu, {"pickcell": json.dumps(metadata)}))
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the metadata."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
            header = file.metadata() or {}
            return tensors, json.loads(header["pickcell"])
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file") from None
    except (OSError, SafetensorError, KeyError, ValueError):
        raise ConfigError(f"{path}: not a safetensors file that pickcell wrote") from None
