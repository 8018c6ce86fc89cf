"""Prints results as a table for people or as JSON lines."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter

from pickcell.errors import Status
from pickcell.records import Json

Columns = Mapping[str, Callable[[Json], object]]


def fields(*names: str) -> dict[str, Callable[[Json], object]]:
    return {name: itemgetter(name) for name in names}


def report(rows: Iterable[Json], columns: Columns, *, as_json: bool) -> int:
    """Prints the rows and returns the exit status."""
    kept, unreadable = [], False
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


def printable(text: str) -> str:
    """A barcode or a file name must not steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def size_cell(size: Json | None) -> str | None:
    return " x ".join(f"{side:.1f}" for side in size.values()) if size else None


def barcodes_cell(row: Json) -> str:
    return ", ".join("(unread)" if code["text"] is None else code["text"] for code in row["barcodes"])
