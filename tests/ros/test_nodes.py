"""The nodes as processes over real DDS, with rendered frames and a fake robot."""

import json
import shutil
import signal
from collections import Counter, defaultdict

import numpy as np
import pytest
import yaml
from nav_msgs.msg import Path
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from pickcell.config.rig_file import save_rig
from pickcell.core.cuboid import Cuboid
from pickcell.inspector import Inspector
from pickcell.perception.model import SHIPPED
from pickcell_nodes import convert, topics
from pickcell_nodes.description import shipped_config
from pickcell_nodes.readiness import Readiness
from pickcell_nodes.robot import read_urdf, with_cameras
from pickcell_nodes.supervisor import CellError, Supervisor
from pickcell_train.rendering import artwork, scenes
from pickcell_train.rendering.raycast import Item

pytestmark = pytest.mark.cell
STAGES = (topics.CAPTURE, topics.ITEM_VIEWS, topics.SIZE, topics.BARCODES, topics.GOODS)


@pytest.fixture(scope="module")
def capture():
    """The label is oversized, so that small frames resolve it."""
    rng, box = np.random.default_rng(2), Cuboid(0.01, 0.02, 0.3, 0.42, 0.24, 0.14)
    faces = artwork.paint_faces(rng, "carton", 1000 * box.size, 1)
    assert artwork.stick(rng, faces["top"], artwork.shipping_label("PK10000007", 3, 150), 3)
    return scenes.random_capture(rng, [Item(box, faces, "carton")], 896, 672)


class RunningCell:
    def __init__(self, node, supervisor, cameras):
        self.supervisor, self.outcomes, self.answers, self.triggers = supervisor, [], defaultdict(list), 0
        self._cameras = {view: topic.publisher(node) for view, topic in topics.cameras(cameras).items()}
        topics.OUTCOME.subscribe(node, self.outcomes.append)
        for topic in STAGES:
            topic.subscribe(node, lambda message, name=topic.name: self.answers[name].append(message))
        supervisor.wait_until(Readiness(node, cameras), 60, "the nodes")

    def trigger(self, frames):
        self.triggers += 1
        for view, pixels in frames.items():
            message = convert.image_message(pixels)
            message.header.stamp = convert.stamp(self.triggers * 10**9)
            self._cameras[view].publish(message)

    def sort(self, frames):
        self.trigger(frames)
        self.supervisor.wait_until(lambda: len(self.outcomes) >= self.triggers, 60, "an outcome")
        return json.loads(self.outcomes[-1].record)


def watch_overlays(node, supervisor):
    """Subscribes as the shipped RViz configuration does."""
    kinds = {"MarkerArray": MarkerArray, "Path": Path, "Image": Image}
    displays = yaml.safe_load(shipped_config("cell.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {}
    for display in (display for display in displays if "Topic" in display):
        name, kind = display["Topic"]["Value"], kinds[display["Class"].partition("/")[2]]
        node.create_subscription(kind, name, shown.setdefault(name, []).append, 5)
    supervisor.wait_until(lambda: all(map(node.count_publishers, shown)) and shown["overlay/scene"], 60, "the overlays")
    return shown


@pytest.fixture
def running(node, robot, capture, cell_file, tmp_path):
    for folder in ("config", "urdf"):
        shutil.copytree(cell_file.parents[1] / folder, tmp_path / folder)
    copy = tmp_path / "config" / "suction_cell.yaml"
    copy.write_text(copy.read_text().replace("frames_s: 60", "frames_s: 3").replace("answers_s: 60", "answers_s: 8"))
    shutil.copy(SHIPPED / "detector.onnx", tmp_path / "own.onnx")
    copy.write_text(copy.read_text() + "detector: ../own.onnx\n")
    (tmp_path / "items.csv").write_text("Barcode;Gross weight (kg)\nPK10000007;1,5\n")
    sorting = copy.with_name("suction_sorting.yaml")
    sorting.write_text(sorting.read_text() + "item_master: ../items.csv\n")
    save_rig(capture[0], tmp_path / "rig.yaml")
    with Supervisor(tmp_path / "logs") as supervisor:
        supervisor.start_nodes(
            node.get_namespace(),
            cell=copy,
            rig=tmp_path / "rig.yaml",
            records=tmp_path / "r: 1.jsonl",
            planner="portable",
        )
        yield RunningCell(node, supervisor, capture[0].cameras)


def test_each_capture_gets_one_answer_from_each_stage_and_one_outcome(running, node, cell, robot, capture, tmp_path):
    rig, frames = capture
    shown = watch_overlays(node, running.supervisor)
    placed = running.sort(frames)
    assert (placed["outcome"], placed["bin"]) == ("placed", "north"), placed
    assert (placed["mass_g"], placed["mass_source"]) == (1500, "item_master")
    offline = Inspector(rig)("", frames).record()
    assert all(placed[key] == offline[key] for key in ("size_mm", "sigma_mm", "pose", "barcodes", "goods", "score"))
    assert placed["volumetric_kg"] == offline["volumetric_kg"] > 0
    assert placed["hashes"] == offline["hashes"]
    assert len(robot.trajectories) == 3
    assert not robot.holding
    running.supervisor.wait_until(lambda: all(shown.values()), 30, "every topic that RViz shows")
    labels = [marker.text for marker in shown["overlay/item"][0].markers if marker.text]
    assert labels[0].splitlines()[1:] == ["PK10000007", "carton"]
    parts = [part for messages in shown.values() for part in getattr(messages[0], "markers", messages)]
    urdf = with_cameras(read_urdf(cell.robot.urdf), rig)
    assert all(f'<link name="{part.header.frame_id}"' in urdf for part in parts)

    for shown, status, cause in [
        (rig.empty, "empty", "nothing"),
        ({"top": frames["top"], "rear": frames["rear"]}, "bad_input", "front camera"),
        (frames | {"rear": frames["rear"][:100]}, "bad_input", "rear frame: the image is 896x100"),
    ]:
        record = running.sort(shown)
        assert (record["status"], record["outcome"], record["bin"]) == (status, "left", None)
        assert cause in record["reason"]

    size = running.supervisor.processes["size"]
    size.send_signal(signal.SIGSTOP)
    unmeasured = running.sort(frames)
    size.send_signal(signal.SIGCONT)
    assert unmeasured["reason"] == "no answer in time from size"
    assert [code["text"] for code in unmeasured["barcodes"]] == ["PK10000007"]
    assert len(robot.trajectories) == 3

    robot.stuck, robot.item = True, "table"
    stuck = running.sort(frames)
    assert stuck["outcome"] == "fault"
    assert "did not arrive" in stuck["outcome_reason"]

    ids = [outcome.capture_id for outcome in running.outcomes]
    assert len(set(ids)) == len(ids) == running.triggers
    assert [json.loads(line)["id"] for line in (tmp_path / "r: 1.jsonl").read_text().splitlines()] == ids
    for topic in STAGES:
        heard = Counter(getattr(message, "answer", message).capture_id for message in running.answers[topic.name])
        assert heard == Counter(ids), topic.name


def test_an_interrupt_halts_the_arm_and_the_item_still_gets_its_record(running, robot, capture, tmp_path):
    robot.stuck, robot.tick_s = True, 0
    running.trigger(capture[1])
    running.supervisor.wait_until(lambda: robot.trajectories, 60, "a move")
    running.supervisor.__exit__()
    assert [process.returncode for process in running.supervisor.processes.values()] == [0] * 7
    assert json.loads((tmp_path / "r: 1.jsonl").read_text())["outcome_reason"] == "the cell was shut down in mid-move"
    np.testing.assert_allclose([point.positions for point in robot.trajectories[-1].points], [robot.at])


def test_a_broken_rig_stops_the_nodes_with_its_name(node, cell_file, tmp_path):
    with Supervisor(tmp_path) as supervisor:
        supervisor.start_nodes(
            node.get_namespace(), cell=cell_file, rig=tmp_path / "gone.yaml", records=tmp_path / "r", planner="portable"
        )
        with pytest.raises(CellError, match=r"status 2: .*gone\.yaml: No such file"):
            supervisor.wait_until(lambda: False, 60, "a node to fail")
