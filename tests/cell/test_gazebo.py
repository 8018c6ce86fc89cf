"""The whole cell in Gazebo."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pickcell_sim import world
from pickcell_sim.parcels import random_parcels
from pickcell_sim.simulation import simulated_cell

pytestmark = pytest.mark.cell
DEMO = [sys.executable, "-m", "pickcell_sim.demo"]


def processes_with(mark):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environment.parent.name] * (mark.encode() in environment.read_bytes())
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_demo_puts_a_parcel_into_its_bin(tmp_path, cell):
    subprocess.run([*DEMO, "--parcels", "1", "--seed", "4", "--out", tmp_path], check=True, timeout=400)
    record, truth = (json.loads((tmp_path / name).read_text()) for name in ("records.jsonl", "truth.jsonl"))
    assert record["size_mm"] == pytest.approx(truth["size_mm"], abs=2)
    assert [code["text"] for code in record["barcodes"]] == [truth["barcode"]]
    assert (record["goods"], record["outcome"]) == (truth["goods"], "placed")
    assert record["bin"] == truth["final_bin"] == cell.sorting.bin_for(truth["goods"], truth["barcode"])
    with Image.open(tmp_path / "demo.gif") as film:
        assert film.n_frames > 10
    assert (tmp_path / "pictures" / "parcel_001.jpg").exists()


def test_the_cup_does_not_hold_from_over_10_mm_away(tmp_path, cell, cell_file, monkeypatch):
    """The simulated tool is 12 mm shorter than the planner believes."""
    urdf = world.read_urdf(cell.robot.urdf)
    assert urdf.count('xyz="0 0 0.25"') == 1
    monkeypatch.setattr(world, "read_urdf", lambda _: urdf.replace('xyz="0 0 0.25"', 'xyz="0 0 0.238"'))
    monkeypatch.setattr("pickcell_sim.photos._MOST_FRAMES", 0)
    with simulated_cell(cell_file, tmp_path) as simulation:
        record = simulation.feed(
            next(random_parcels(np.random.default_rng(0), cell.sorting.routes)), tmp_path / "a.jpg"
        )
        assert (record["outcome"], record["outcome_reason"]) == ("left", "the tool did not get hold of the item")
        assert simulation.truth()[0]["final_bin"] is None


def test_ctrl_c_leaves_no_process(tmp_path):
    mark = uuid.uuid4().hex
    with subprocess.Popen([*DEMO, "--out", tmp_path], env=os.environ | {"MARK": mark}, stderr=subprocess.PIPE) as demo:
        try:
            wait_until(lambda: (tmp_path / "records.jsonl").exists())
            assert len(processes_with(mark)) >= 8
            demo.send_signal(signal.SIGINT)
            assert b"Traceback" not in demo.communicate(timeout=60)[1]
        finally:
            demo.kill()
    assert demo.returncode == 130
    assert processes_with(mark) == []


def test_children_die_with_a_killed_supervisor(tmp_path):
    mark = uuid.uuid4().hex
    script = f"""
from pathlib import Path
from pickcell_nodes.supervisor import Supervisor
supervisor = Supervisor(Path({str(tmp_path)!r}))
supervisor.start("child", ["sleep", "600"], {{"MARK": "{mark}"}})
input()"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as parent:
        wait_until(lambda: processes_with(mark))
        parent.kill()
    wait_until(lambda: not processes_with(mark))


def test_the_demo_spares_records_that_are_not_its_own(tmp_path):
    (tmp_path / "records.jsonl").write_text("a shift")
    assert subprocess.run([*DEMO, "--out", tmp_path], capture_output=True).returncode == 2
    assert (tmp_path / "records.jsonl").read_text() == "a shift"


def test_the_feeder_serves_every_route_and_repeats_with_its_seed(cell):
    first, again = (list(islice(random_parcels(np.random.default_rng(7), cell.sorting.routes), 3)) for _ in range(2))
    assert {cell.sorting.bin_for(parcel.goods, parcel.barcode) for parcel in first} == {"north", "south", "snacks"}
    assert [replace(parcel, faces=None) for parcel in first] == [replace(parcel, faces=None) for parcel in again]
