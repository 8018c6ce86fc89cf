"""The commands for a cell in use: `records`, `replay` and `doctor`."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from pickcell.cli.options import AsJson, DetectorFile, RigFile, SortingFile, site_sorting
from pickcell.cli.output import fields, print_table, report
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.core.text import barcodes_cell, size_cell
from pickcell.records.export import as_csv, as_json_lines
from pickcell.records.outbox import send_again
from pickcell.records.search import Search, find, moment, open_records

app = typer.Typer()
_TABLE_ROWS = 50
_OUTCOMES = ("placed", "rejected", "left", "fault")
Records = Annotated[Path, typer.Argument(metavar="RECORDS", help="The cell's records.jsonl, or records.db beside it.")]
Barcode = Annotated[str | None, typer.Option(help="Only items with a barcode that starts so.")]
Id = Annotated[str | None, typer.Option("--id", help="Only this item.")]
Outcome = Annotated[str | None, typer.Option(help="Only placed, rejected, left or fault.")]
Since = Annotated[str | None, typer.Option(help="From this local time, such as 2026-03-31 or 2026-03-31T06:00.")]
Until = Annotated[str | None, typer.Option(help="Up to this time, or through this day.")]
Last = Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")]


@app.command()
def records(
    path: Records,
    barcode: Barcode = None,
    item: Id = None,
    outcome: Outcome = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    set_aside: Annotated[bool, typer.Option("--set-aside", help="Only what the warehouse system refused.")] = False,
    resend: Annotated[bool, typer.Option("--resend", help="Put all that it refused back into the outbox.")] = False,
    data_set: Annotated[
        Path | None, typer.Option(help="Write the unsure and rejected captures into this new folder. Needs --rig.")
    ] = None,
    rig: Annotated[Path | None, typer.Option(help="The rig that took them.")] = None,
    to_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet instead of a table.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search and export a cell's records, oldest first. A table shows the newest 50."""
    search = Search(barcode, item, _outcome(outcome), moment(since), moment(until, end=True), set_aside, bool(data_set))
    with _opened(path) as database:
        if resend:
            print(f"{send_again(database)} records will be sent again.", file=sys.stderr)
        elif data_set:
            _write_data_set(database, _found(database, search, last), rig, data_set)
        elif to_csv or as_json:
            lines = (as_csv if to_csv else as_json_lines)(_found(database, search, last))
            sys.stdout.buffer.writelines(map(str.encode, lines))
        else:
            columns = {"time": lambda row: row.get("time"), **fields("id"), "barcodes": barcodes_cell}
            columns |= {"size (mm)": lambda row: size_cell(row["size_mm"])} | fields("goods", "outcome", "bin")
            columns["reason"] = lambda row: row.get("set_aside") or row.get("outcome_reason")
            print_table(_found(database, search, last or _TABLE_ROWS), columns)


@app.command()
def replay(
    path: Records,
    rig: RigFile,
    sorting: SortingFile = None,
    detector: DetectorFile = None,
    tolerance_mm: Annotated[float, typer.Option(min=0, help="A side that moves less has not changed.")] = 1,
    barcode: Barcode = None,
    item: Id = None,
    outcome: Outcome = None,
    since: Since = None,
    until: Until = None,
    last: Last = None,
    as_json: AsJson = False,
) -> None:
    """Inspect stored captures again, with this rig and these models, and show what changes. No record is altered."""
    from pickcell.config.rig_file import load_rig
    from pickcell.inspector import Inspector
    from pickcell.perception.detection.detector import Detector
    from pickcell.records import reuse

    search = Search(barcode, item, _outcome(outcome), moment(since), moment(until, end=True), with_images=True)
    inspector, changed = Inspector(loaded := load_rig(rig), rules := site_sorting(sorting), Detector(detector)), []

    def rows() -> Iterator[Json]:
        with _opened(path) as database:
            found = _found(database, search, last)
            for row in reuse.replay(database, found, loaded, inspector, rules.billing, tolerance_mm):
                changed.append(bool(row["changes"]))
                yield from [row] if as_json or row["changes"] or row["status"] == "bad_input" else []

    def changes(row: Json) -> str:
        return "; ".join(f"{key}: {_cell(old)} -> {_cell(new)}" for key, (old, new) in row["changes"].items())

    status = report(rows(), fields("id") | {"changes": changes}, as_json=as_json)
    print(f"{sum(changed)} of {len(changed)} stored captures have changed.", file=sys.stderr)
    raise typer.Exit(status)


@app.command()
def doctor(
    cell: Annotated[Path, typer.Option(help="The cell file.")],
    rig: RigFile,
    path: Annotated[Path, typer.Option("--records", help="Where the cell writes its records.")] = Path("records.jsonl"),
    as_json: AsJson = False,
) -> None:
    """Check a site's files, rig, models, tools and disk before a shift. The exit status is 2 if a check fails."""
    from pickcell.cli.doctor import examine

    report(rows := list(examine(cell, rig, path)), fields("check", "result", "detail"), as_json=as_json)
    raise typer.Exit(2 * any(row["result"] == "failed" for row in rows))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(open_records(path)) as database:
            yield database
    except sqlite3.Error as error:
        raise ConfigError(f"{path}: {error}") from None


def _found(database: sqlite3.Connection, search: Search, last: int | None) -> Iterator[Json]:
    return reversed(list(islice(find(database, search), last))) if last else find(database, search, newest_first=False)


def _outcome(text: str | None) -> str | None:
    if text and text.lower() not in _OUTCOMES:
        raise ConfigError(f"no such outcome: '{text}'; choose from {', '.join(_OUTCOMES)}")
    return text and text.lower()


def _cell(value: object) -> object:
    return size_cell(value) if isinstance(value, dict) else value


def _write_data_set(database: sqlite3.Connection, found: Iterator[Json], rig: Path | None, out: Path) -> None:
    from pickcell.config.rig_file import load_rig
    from pickcell.records import reuse

    if not rig:
        raise ConfigError("--data-set needs --rig")
    try:
        if out.exists() and any(out.iterdir()):
            raise ConfigError(f"{out}: the folder is not empty, and may hold labels that you have corrected")
        count = reuse.write_data_set(database, filter(reuse.is_doubtful, found), load_rig(rig), out)
    except OSError as error:
        raise ConfigError(f"{error.filename or out}: {error.strerror}") from None
    print(f"{count} captures are in {out}. The boxes are the detector's: correct them first.", file=sys.stderr)
