"""Prints how a demo went."""

import numpy as np

from pickcell.cli.output import print_table
from pickcell.config.sorting import Sorting
from pickcell.core.record import Json
from pickcell.core.text import barcodes_cell, size_cell


def print_results(rows: list[Json], sorting: Sorting) -> None:
    def wanted(truth: Json) -> str | None:
        return sorting.bin_for(truth["goods"], truth["barcode"])

    def right(row: Json) -> bool:
        truth, texts = row["truth"], [code["text"] for code in row["barcodes"] if code["text"]]
        return (
            texts == [truth["barcode"]] * bool(truth["barcode"])
            and row["goods"] == truth["goods"]
            and truth["final_bin"] == wanted(truth)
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
    binned = sum(row["truth"]["final_bin"] == wanted(row["truth"]) for row in rows)
    print(f"{binned} are in the right bin, and {len({row['tool'] for row in rows if row['bin']})} tools were used.")
    boxes = [row for row in rows if row["status"] == "ok"]
    errors = [abs(value / row["truth"]["size_mm"][side] - 1) for row in boxes for side, value in row["size_mm"].items()]
    if errors:
        print(f"The mean error of a box's side is {np.mean(errors):.2%}.")


def print_pace(records: list[Json], done_s: list[float]) -> None:
    """From the first outcome to the last. Only items that reached a bin count, but all take time."""
    if not (moved := [record for record in records[1:] if record["bin"]]):
        return
    cycle = (done_s[-1] - done_s[0]) / len(moved)
    parts = {name: np.mean([record["motion_s"][name] for record in moved]) for name in moved[0]["motion_s"]}
    spent = ", ".join(f"{name} {seconds:.1f}" for name, seconds in parts.items())
    rest = f"gripping and waiting {cycle - sum(parts.values()):.1f}"
    print(f"That is {3600 / cycle:.0f} items an hour of simulated time, at {cycle:.1f} s each: {spent}, {rest}.")
    inspection, plan = (np.mean([record["timing_ms"][name] for record in moved]) / 1000 for name in ("total", "plan"))
    print(f"By the clock, an inspection took {inspection:.2f} s and a plan {plan:.2f} s.")
