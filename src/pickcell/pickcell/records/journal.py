"""The file with one finished record a line. A site may move it away at any time, so a missing one is empty."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from pickcell.core.errors import ConfigError
from pickcell.core.record import Record

_LINE_START = '{"id": '
_TAIL_BYTES = 1_000_000
"""More than the longest record."""
_log = logging.getLogger(__name__)


def append(path: Path, record: str) -> None:
    """Doing it again after a crash completes the line, and does not repeat it."""
    line = record.encode() + b"\n"
    with path.open("a+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - len(line)))
        tail = file.read()
        if tail != line:
            torn = tail.rpartition(b"\n")[2]
            file.write(line[len(torn) :] if line.startswith(torn) else b"\n" + line)
        file.flush()
        os.fsync(file.fileno())


def read_journal(path: Path) -> Iterator[Record]:
    """A line that a crash has cut short is passed over, and any other that is no record is named in a warning."""
    bad_lines = []
    any_record = False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                if record := _parsed(line):
                    any_record = True
                    yield record
                elif not _is_blank_or_torn(line):
                    bad_lines.append(number)
    except FileNotFoundError:
        return
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if bad_lines and not any_record:
        raise ConfigError(f"{path}: line {bad_lines[0]} is not a record of the cell")
    if bad_lines:
        _log.warning("%s: %d lines are no records, the first of them line %d", path, len(bad_lines), bad_lines[0])


def last_record(path: Path) -> Record | None:
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            lines = file.read().decode("utf-8-sig", errors="replace").split("\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    return next(filter(None, map(_parsed, reversed(lines))), None)


def _parsed(line: str) -> Record | None:
    try:
        record = Record.from_json(line)
    except (ValueError, RecursionError):
        return None
    return record if record.outcome and record.time else None


def _is_blank_or_torn(line: str) -> bool:
    text = line.strip()
    return _LINE_START.startswith(text[: len(_LINE_START)]) and not text.endswith("}")
