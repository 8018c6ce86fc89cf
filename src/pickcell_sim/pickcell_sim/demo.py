"""`./run demo`: sorts parcels in the simulated cell, and compares the records with the simulator's truth."""

import json
import signal
import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pickcell.cli.output import barcodes_cell, print_table, size_cell
from pickcell.errors import ConfigError
from pickcell.goods.sorting import Sorting
from pickcell.picking.cell import load_cell
from pickcell.records import Json
from pickcell_nodes.description import shipped_config
from pickcell_nodes.supervisor import CellError
from pickcell_sim.parcels import random_parcels
from pickcell_sim.simulation import simulated_cell

_OUTPUTS = ("records.jsonl", "truth.jsonl", "demo.gif", "pictures/parcel_*.jpg")
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def demo(
    parcels: Annotated[int, typer.Option(min=1, max=200, help="How many parcels arrive.")] = 6,
    seed: Annotated[int, typer.Option(min=0, help="The same seed brings the same parcels.")] = 0,
    out: Annotated[Path, typer.Option(file_okay=False, help="An earlier demo's results here are replaced.")] = Path(
        "out"
    ),
    cell: Annotated[Path | None, typer.Option(help="Another cell file than config/cell.yaml.")] = None,
) -> None:
    """Sort parcels in the simulated cell, headless."""
    cell = cell or shipped_config("cell.yaml")
    sorting, records = load_cell(cell).sorting, []
    _clear(out)
    _say("Starting Gazebo and the six nodes")
    with simulated_cell(cell, out) as simulation:
        try:
            for number, parcel in enumerate(
                islice(random_parcels(np.random.default_rng(seed), sorting.routes), parcels), 1
            ):
                records.append(record := simulation.feed(parcel, out / "pictures" / f"parcel_{number:03d}.jpg"))
                _say(f"Parcel {number} of {parcels}: {record['outcome']} ({record['outcome_reason'] or record['bin']})")
                if record["outcome"] == "fault":
                    break
        finally:
            truth = simulation.truth()
            (out / "truth.jsonl").write_text("".join(json.dumps(row) + "\n" for row in truth))
    simulation.film.save(out / "demo.gif")
    _summarise([record | {"truth": row} for record, row in zip(records, truth, strict=True)], sorting)
    print(f"Records, truth, pictures and demo.gif are in {out}")
    if any(
        record["outcome"] == "fault" or record["bin"] != row["final_bin"]
        for record, row in zip(records, truth, strict=True)
    ):
        raise CellError("the cell had a fault, or a parcel is not where its record says")


def _clear(out: Path) -> None:
    if (out / "records.jsonl").exists() and not (out / "truth.jsonl").exists():
        raise ConfigError(f"{out / 'records.jsonl'} is not from a demo: choose another folder with --out")
    try:
        (out / "pictures").mkdir(parents=True, exist_ok=True)
        for old in (path for pattern in _OUTPUTS for path in out.glob(pattern)):
            old.unlink()
        (out / "truth.jsonl").touch()
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None


def _summarise(rows: list[Json], sorting: Sorting) -> None:
    def right(row: Json) -> bool:
        truth, texts = row["truth"], [code["text"] for code in row["barcodes"] if code["text"]]
        wanted = sorting.bin_for(truth["goods"], truth["barcode"])
        return (
            texts == [truth["barcode"]] * bool(truth["barcode"])
            and row["goods"] == truth["goods"]
            and truth["final_bin"] == wanted
        )

    columns = {
        "measured (mm)": lambda row: size_cell(row["size_mm"]) or row["status"],
        "true (mm)": lambda row: size_cell(row["truth"]["size_mm"]),
        "barcode": barcodes_cell,
        "goods": lambda row: row["goods"],
        "tool": lambda row: row["tool"],
        "outcome": lambda row: row["outcome"],
        "lies in": lambda row: row["truth"]["final_bin"],
        "right": lambda row: "yes" if right(row) else "no",
    }
    print_table(rows, columns)
    print(f"{sum(map(right, rows))} of {len(rows)} parcels have the right barcode, class and bin.")
    boxes = [row for row in rows if row["status"] == "ok"]
    errors = [abs(value / row["truth"]["size_mm"][side] - 1) for row in boxes for side, value in row["size_mm"].items()]
    if errors:
        print(f"The mean error of a box's side is {np.mean(errors):.2%}.")


def _say(news: str) -> None:
    print(news, file=sys.stderr, flush=True)


if __name__ == "__main__":
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="./run demo")
    except (ConfigError, CellError) as error:
        _say(f"The demo failed: {error}")
        sys.exit(2 if isinstance(error, ConfigError) else 1)
