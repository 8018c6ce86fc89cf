"""Records as CSV or JSON, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from pickcell.core.record import Record, Sides
from pickcell.records.search import Found

_FIRST_FIELDS = ("time", "id", "outcome", "bin", "outcome_reason", "status", "goods", "score", "tool", "volumetric_kg")
_LAST_FIELDS = ("outcome_code", "reason_code")
_UNSAFE = re.compile(r"""([;\t\r\n])(?=[\s"]*[-=+@])""")


def as_csv(rows: Iterable[Found]) -> Iterator[str]:
    """For a spreadsheet, which takes a cell that starts with an apostrophe as text."""
    sides = [f"{side}_mm" for side in Sides.model_fields]
    yield "\N{ZERO WIDTH NO-BREAK SPACE}" + _line([*_FIRST_FIELDS, *sides, "barcode", "others", *_LAST_FIELDS])
    for found in rows:
        record = found.record
        first, *others = record.texts or [""]
        cells = [_cell(record, name) for name in _FIRST_FIELDS]
        cells += record.size_mm.as_tuple() if record.size_mm else [None, None, None]
        cells += [f"'{text}" if text else "" for text in (first, " | ".join(others))]
        cells += [_cell(record, name) for name in _LAST_FIELDS]
        yield _line(cells)


def as_json_lines(rows: Iterable[Found]) -> Iterator[str]:
    return (json.dumps(found.as_dict()) + "\n" for found in rows)


def _cell(record: Record, name: str) -> object:
    value = getattr(record, name)
    is_risky = isinstance(value, str) and not value[:1].isalpha()
    return f"'{value}" if name == "id" or (is_risky and name != "time") else value


def _line(cells: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(_escaped(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def _escaped(cell: str) -> str:
    """A spreadsheet that parts cells at semicolons or tabs ignores the quotes, so what follows one is marked too."""
    return _UNSAFE.sub(r"\1'", cell).replace("\0", "\N{SYMBOL FOR NULL}")
