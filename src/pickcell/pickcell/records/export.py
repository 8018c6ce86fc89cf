"""Records as CSV or JSON, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from pickcell.core.record import Json

_FIELDS = ("time", "id", "outcome", "bin", "outcome_reason", "status", "goods", "score", "tool", "volumetric_kg")
_SIDES = ("length", "width", "height")
_UNSAFE = re.compile(r"""([;\t\r\n])(?=[\s"]*[-=+@])""")


def as_csv(records: Iterable[Json]) -> Iterator[str]:
    """For a spreadsheet, which takes a cell that starts with an apostrophe as text."""
    yield "\N{ZERO WIDTH NO-BREAK SPACE}" + _line([*_FIELDS, *(f"{side}_mm" for side in _SIDES), "barcode", "others"])
    for record in records:
        cells = [
            f"'{value}" if name == "id" or (name != "time" and _is_risky(value)) else value
            for name, value in zip(_FIELDS, map(record.get, _FIELDS), strict=True)
        ]
        first, *others = [code["text"] for code in record["barcodes"] if code["text"]] or [""]
        codes = [f"'{text}" if text else "" for text in (first, " | ".join(others))]
        yield _line([*cells, *map((record["size_mm"] or {}).get, _SIDES), *codes])


def as_json_lines(records: Iterable[Json]) -> Iterator[str]:
    return (json.dumps(record) + "\n" for record in records)


def _is_risky(value: object) -> bool:
    return isinstance(value, str) and not value[:1].isalpha()


def _line(cells: list[object]) -> str:
    # A spreadsheet that parts cells at semicolons or tabs ignores the quotes, so what follows one is marked as well.
    csv.writer(line := io.StringIO()).writerow(
        _UNSAFE.sub(r"\1'", cell).replace("\0", "\N{SYMBOL FOR NULL}") if isinstance(cell, str) else cell
        for cell in cells
    )
    return line.getvalue()
