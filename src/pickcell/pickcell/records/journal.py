"""The file with one finished record a line."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from pickcell.core.errors import ConfigError
from pickcell.core.record import Json

_NEEDED = {"id", "status", "barcodes", "size_mm", "goods", "outcome"}


def append(path: Path, record: str) -> None:
    """Doing it again after a crash completes the line, and does not repeat it."""
    line = record.encode() + b"\n"
    with path.open("a+b") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(line)))
        if (tail := file.read()) != line:
            torn = tail.rpartition(b"\n")[2]
            file.write(line[len(torn) :] if line.startswith(torn) else b"\n" + line)
        file.flush()
        os.fsync(file.fileno())


def read_journal(path: Path) -> Iterator[Json]:
    """A line that a crash has cut short is passed over."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                try:
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    if not line.strip() or '{"id": '.startswith(line.strip()[:7]):
                        continue
                    record = None
                if not isinstance(record, dict) or not record.keys() >= _NEEDED:
                    raise ConfigError(f"{path}: line {number} is not a record of the cell")
                yield record
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
