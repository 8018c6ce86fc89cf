"""Checks a site before a shift, without ROS and without moving anything."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from pickcell.config.cell import Cell, load_cell
from pickcell.config.rig import Rig
from pickcell.config.rig_file import load_rig
from pickcell.config.services import read_secret
from pickcell.core.codes import Status
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.inspector import Inspector
from pickcell.manipulation.trips import racked
from pickcell.perception.detection.detector import Detector
from pickcell.records.database import database_of, reading
from pickcell.records.outbox import backlog


class _DoubtError(Exception):
    """The cell can run, but somebody should look."""


def examine(cell_file: Path, rig_file: Path, records: Path) -> Iterator[Json]:
    """A row for each check, whose `result` is ok, warning or failed."""
    cell, rig = cache(lambda: load_cell(cell_file)), cache(lambda: load_rig(rig_file))
    checks: dict[str, Callable[[], str]] = {
        "cell": lambda: f"{len(cell().bins)} bins and {len(cell().sorting.routes)} routes",
        "item master": lambda: cell().sorting.master.summary or "there is none",
        "rig": lambda: _rig(rig()),
        "models": lambda: _models(cell(), rig()),
        "tools": lambda: _tools(cell()),
        "secrets": lambda: _secrets(cell()),
        "disk": lambda: _disk(cell(), records),
        "records": lambda: _records(records),
    }
    told = set()
    for name, check in checks.items():
        try:
            result, detail = "ok", check()
        except _DoubtError as doubt:
            result, detail = "warning", str(doubt)
        except (ConfigError, sqlite3.Error) as error:
            result, detail = "failed", "not checked, for the cause above" if str(error) in told else str(error)
            told.add(str(error))
        yield from ({"check": name, "result": result, "detail": line} for line in detail.split("\n"))


def _rig(rig: Rig) -> str:
    if blind := [view for view in rig.measuring if not rig.cameras[view].sees(rig.focus)]:
        raise ConfigError(f"the {' and the '.join(blind)} camera does not look where the others do")
    for view, image in rig.empty.items():
        if not 15 < np.median(image) < 250:
            raise _DoubtError(f"the {view} camera's empty view is nearly black or burnt out")
    coarsest = max(1000 * rig.cameras[view].metres_per_pixel(rig.focus) for view in rig.measuring)
    detail = f"a pixel is at most {coarsest:.2f} mm, enough for bars of {2 * coarsest:.1f} mm"
    readers = [view for view in rig.cameras if view not in rig.measuring]
    return f"{detail}; only barcodes come from {', '.join(readers)}" if readers else detail


def _models(cell: Cell, rig: Rig) -> str:
    inspector = Inspector(rig, cell.sorting, Detector(cell.detector))
    if len(rig.empty) == len(rig.cameras) and (found := inspector("", rig.empty)).status != Status.EMPTY:
        raise ConfigError(f"the empty views are not taken for an empty table, but are {found.status}")
    return ", ".join(f"{name} {digest}" for name, digest in inspector.hashes.items())


def _tools(cell: Cell) -> str:
    for (first, a), (second, b) in combinations(racked(cell, None).items(), 2):
        if (np.abs(a.centre - b.centre) < (a.extent + b.extent) / 2).all():
            raise ConfigError(f"{cell.path}: rack: the {first} and the {second} overlap")
    wanted = {route.goods: cell.sorting.goods(route.goods, 1).tool for route in cell.sorting.routes if route.goods}
    if lacking := [f"{goods} ({tool or 'none'})" for goods, tool in wanted.items() if tool not in cell.tools]:
        raise _DoubtError(f"these goods have a route, but their own tool is not in the cell: {', '.join(lacking)}")
    return ", ".join(cell.tools)


def _secrets(cell: Cell) -> str:
    cell.page.token()
    read_secret(secret := cell.handoff.secret_file if cell.handoff else None)
    if exposed := [str(path) for path in (secret, cell.page.token_file) if path and path.stat().st_mode & 0o004]:
        raise _DoubtError(f"every user of this computer can read {' and '.join(exposed)}")
    return "readable" if secret or cell.page.token_file else "none is needed"


def _disk(cell: Cell, records: Path) -> str:
    if not (folder := records.absolute().parent).is_dir() or not os.access(folder, os.W_OK):
        raise ConfigError(f"{folder}: the records cannot be written there")
    free, database = shutil.disk_usage(folder).free, database_of(records)
    if free < 1e6 * cell.storage.reserve_mb:
        raise ConfigError(f"{folder}: {free / 1e6:.0f} MB are free, which is less than storage.reserve_mb")
    used = database.stat().st_size if database.exists() else 0
    if free + used < 1e9 * cell.storage.images_gb + 1e6 * cell.storage.reserve_mb:
        raise _DoubtError(f"{free / 1e9:.1f} GB are free: the disk will fill before storage.images_gb is reached")
    return f"{free / 1e9:.1f} GB are free"


def _records(records: Path) -> str:
    if not database_of(records).exists():
        return "there is no database yet"
    with reading(database_of(records)) as database:
        if (damage := database.execute("PRAGMA quick_check(items)").fetchone()[0]) != "ok":
            raise ConfigError(f"{database_of(records)}: {damage}")
        left, (count,) = backlog(database), database.execute("SELECT count(*) FROM items").fetchone()
    if left["waiting"] or left["set_aside"]:
        raise _DoubtError(f"{left['waiting']} wait to be sent, and {left['set_aside']} were refused")
    return f"{count} are stored"
