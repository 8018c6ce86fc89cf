"""Weights and checkpoints on disk. They are safetensors files, so opening one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pickcell.core.errors import ConfigError


def write_tensors(path: Path, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
    """An interruption leaves the old file whole."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(
        save({name: value.cpu().contiguous() for name, value in tensors.items()}, {"pickcell": json.dumps(facts)})
    )
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            names, metadata = file.keys(), file.metadata() or {}
            return {name: file.get_tensor(name) for name in names}, json.loads(metadata["pickcell"])
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file") from None
    except (OSError, SafetensorError, KeyError, ValueError):
        raise ConfigError(f"{path}: not a safetensors file that pickcell wrote") from None
