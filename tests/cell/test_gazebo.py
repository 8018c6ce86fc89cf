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
from itertools import count, islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from pickcell.cuboid import Cuboid
from pickcell.goods.tools import shipped_tools
from pickcell.picking.grasps import tool_blocks
from pickcell.rendering.shapes import Bottle
from pickcell_nodes.robot import read_urdf
from pickcell_sim.gripper import holds
from pickcell_sim.parcels import Parcel, random_parcels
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


def test_the_demo_fetches_a_tool_and_puts_a_parcel_into_its_bin(tmp_path, changer_cell):
    routes = changer_cell.sorting.routes
    seed = next(
        seed for seed in count() if routes[np.random.default_rng(seed).permutation(len(routes))[0]].goods == "carton"
    )
    subprocess.run([*DEMO, "--parcels", "1", "--seed", str(seed), "--out", tmp_path], check=True, timeout=400)
    record, truth = (json.loads((tmp_path / name).read_text()) for name in ("records.jsonl", "truth.jsonl"))
    assert record["size_mm"] == pytest.approx(truth["size_mm"], abs=2)
    assert [code["text"] for code in record["barcodes"]] == [truth["barcode"]]
    assert (record["goods"], record["tool"], record["outcome"]) == ("carton", "telescopic_splint", "placed")
    assert record["bin"] == truth["final_bin"] == changer_cell.sorting.bin_for(truth["goods"], truth["barcode"])
    with Image.open(tmp_path / "demo.gif") as film:
        assert film.n_frames > 10
    assert (tmp_path / "pictures" / "parcel_001.jpg").exists()


def test_too_heavy_a_parcel_is_tried_twice_and_left_with_one_record(tmp_path, cell, cell_file, monkeypatch):
    monkeypatch.setattr("pickcell_sim.photos._MOST_FRAMES", 0)
    parcel = replace(next(random_parcels(np.random.default_rng(0), cell.sorting.routes)), mass_kg=3)
    with simulated_cell(cell_file, tmp_path) as simulation:
        triggers, trigger = [], simulation._trigger
        monkeypatch.setattr(simulation, "_trigger", lambda: triggers.append(1) or trigger())
        record = simulation.feed(parcel, tmp_path / "a.jpg")
        assert (record["outcome"], record["outcome_reason"]) == ("left", "the tool did not get hold of the item")
        assert simulation.truth()[0]["final_bin"] is None
    assert (len(triggers), len((tmp_path / "records.jsonl").read_text().splitlines())) == (2, 1)


@pytest.mark.parametrize(
    ("tool", "goods", "opening", "shift", "held"),
    [
        ("soft_suction", "carton", 0, (0, 0, 0.003), True),
        ("soft_suction", "carton", 0, (0, 0, 0.012), False),
        ("soft_suction", "drinks", 0, (0, 0, 0), False),
        ("three_jaw_suction", "drinks", 0.11, (0, 0, -0.14), True),
        ("three_jaw_suction", "drinks", 0.11, (0, 0.03, -0.14), False),
        ("three_jaw_suction", "drinks", 0.11, (0.06, 0, -0.14), False),
        ("three_jaw_suction", "drinks", 0.11, (0, 0, -0.005), False),
        ("three_jaw_suction", "carton", 0.3, (0, 0, -0.05), False),
        ("v_fingers", "drinks", 0.11, (0, 0, -0.1), False),
    ],
)
def test_a_wrong_tool_or_a_bad_pose_does_not_hold(tool, goods, opening, shift, held):
    """`shift` is that of the item's top from the tool's tip."""
    size, shape = ((0.08, 0.08, 0.25), Bottle()) if goods == "drinks" else ((0.3, 0.2, 0.1), None)
    points = Parcel(Cuboid(0, 0, 0, *size), goods, None, {}, 1, shape).surface() * (1, 1, -1) + (0, 0, size[2] / 2)
    assert holds(shipped_tools()[tool], opening, points + shift, mass_kg=1) == held


@pytest.mark.parametrize("name", shipped_tools())
def test_a_tools_urdf_is_what_the_planner_avoids(cell, name):
    robot = ElementTree.fromstring(read_urdf(cell.robot.urdf.parent / "tools" / f"{name}.urdf.xacro"))
    sizes = [np.array(box.get("size").split(), float) for box in robot.iterfind("link/collision/geometry/box")]
    np.testing.assert_allclose(sizes, [block.size for block in tool_blocks(shipped_tools()[name])], atol=1e-6)
    least, most = np.divide(shipped_tools()[name].opening_mm, 1000)
    assert all(float(limit.get("upper")) >= (most - least) / 2 for limit in robot.iterfind("joint/limit"))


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
