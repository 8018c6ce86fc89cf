"""Prints results as a table for people or as JSON lines."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter

from pickcell.core.codes import Status
from pickcell.core.record import Code, Json, Sides
from pickcell.core.text import barcodes_text, printable, size_text

Columns = Mapping[str, Callable[[Json], object]]


def fields(*names: str) -> dict[str, Callable[[Json], object]]:
    return {name: itemgetter(name) for name in names}


def size_cell(row: Json) -> str | None:
    return size_text(Sides(**row["size_mm"]) if row["size_mm"] else None)


def barcodes_cell(row: Json) -> str:
    return barcodes_text(Code(**code) for code in row["barcodes"])


def report(rows: Iterable[Json], columns: Columns, *, as_json: bool) -> int:
    """Prints the rows and returns the exit status."""
    kept = []
    unreadable = False
    for row in rows:
        if row.get("status") == Status.BAD_INPUT:
            unreadable = True
            print(printable(row["reason"]), file=sys.stderr)
        if as_json:
            print(json.dumps(row), flush=True)
        else:
            kept.append(row)
    if not as_json:
        print_table(kept, columns)
    return int(unreadable)


def print_table(rows: Iterable[Json], columns: Columns) -> None:
    # Importing rich takes a tenth of a command's start, which JSON output need not wait for.
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        values = (cell(row) for cell in columns.values())
        table.add_row(*(Text("" if value is None else printable(str(value))) for value in values))
    Console(width=None if sys.stdout.isatty() else 240).print(table)
