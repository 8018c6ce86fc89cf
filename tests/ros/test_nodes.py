"""The nodes as processes over real DDS, with cameras on a trigger line and a mock robot."""

import shutil
import signal
import time
from collections import Counter, defaultdict
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml
from nav_msgs.msg import Path as PathMessage
from sensor_msgs.msg import Image
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

import pickcell
from pickcell.config.cell import load_cell
from pickcell.core.images import read_image
from pickcell.core.stages import STAGES
from pickcell.perception.model import SHIPPED
from pickcell_nodes import convert, topics, vision
from pickcell_nodes.client import CellClient
from pickcell_nodes.description import PARTS, shipped_config
from pickcell_nodes.heartbeat import Readiness, Roster
from pickcell_nodes.robot import robot_urdf, with_cameras
from pickcell_nodes.spinning import private_node
from pickcell_nodes.stage_messages import topic_of
from pickcell_nodes.supervisor import CellError, Supervisor
from tests.support.stand import CONFIG, FaultyRobot, write_cell

pytestmark = pytest.mark.cell
EXAMPLE = Path(__file__).parents[2] / "examples" / "site"
RIG = pickcell.load_rig(EXAMPLE / "rig.yaml")
NORTH, SOUTH = ({view: read_image(EXAMPLE / f"images/{name}_{view}.jpg") for view in RIG.cameras} for name in "ab")
ANSWERED = (topics.CAPTURE, *map(topic_of, STAGES))


class RunningCell:
    def __init__(self, node, supervisor, cell, folder):
        self.node = node
        self.supervisor = supervisor
        self.page = load_cell(folder / "cell.yaml").page.public_url
        self.journal = folder / "r: 1.jsonl"
        self.hardware = FaultyRobot(node, cell)
        self.outcomes = []
        self.answers = defaultdict(list)
        self.triggers = 0
        self._cameras = {view: topic.publisher(node) for view, topic in topics.cameras(RIG.cameras).items()}
        topics.OUTCOME.subscribe(node, self.outcomes.append)
        for topic in ANSWERED:
            topic.subscribe(node, self.answers[topic.name].append)
        self.client = CellClient(node=node)
        self.await_nodes()

    def await_nodes(self):
        self.wait(Readiness(self.node, RIG.cameras), "the nodes")

    def wait(self, condition, what):
        self.supervisor.wait_until(condition, 90, what)

    def trigger(self, frames):
        self.triggers += 1
        self.hardware.robot.item_on_table = True
        for view, pixels in frames.items():
            message = convert.image_message(pixels)
            message.header.stamp = convert.stamp(self.triggers * 10**9)
            self._cameras[view].publish(message)

    def sort(self, frames, outcomes=1):
        """Returns the last record."""
        expected = len(self.outcomes) + outcomes
        self.trigger(frames)
        self.wait(lambda: len(self.outcomes) >= expected, "an outcome")
        return pickcell.Record.from_json(self.outcomes[-1].record)


@pytest.fixture(scope="module")
def running(cell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    shutil.copy(SHIPPED / "detector.onnx", folder / "own.onnx")
    (folder / "items.csv").write_text("Barcode;Gross weight (kg)\nPK10000007;1,5\n")
    (folder / "sorting.yaml").write_text((CONFIG / "suction_sorting.yaml").read_text() + "item_master: items.csv\n")
    timeouts = {"frames_s": 2, "answers_s": 6, "feedback_s": 3, "grip_s": 0.3}
    keys = {
        "sorting": "sorting.yaml",
        "detector": "own.onnx",
        "devices": {"scanner": {"type": "topic", "before_s": 30}},
    }
    file = write_cell(folder, "suction_cell.yaml", timeouts=timeouts, **keys)
    with private_node("test") as node, Supervisor(folder / "logs") as supervisor:
        records = folder / "r: 1.jsonl"
        supervisor.start_nodes(
            node.get_namespace(), cell=file, rig=EXAMPLE / "rig.yaml", records=records, planner="portable"
        )
        yield RunningCell(node, supervisor, cell, folder)


def watch_overlays(running):
    """Subscribes as the shipped RViz configuration does, and to each camera's own overlay."""
    kinds = {"MarkerArray": MarkerArray, "Path": PathMessage, "Image": Image}
    displays = yaml.safe_load(shipped_config("cell.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {}
    for display in (display for display in displays if "Topic" in display):
        name = display["Topic"]["Value"]
        kind = kinds[display["Class"].partition("/")[2]]
        running.node.create_subscription(kind, name, shown.setdefault(name, []).append, 5)
    for view in RIG.cameras:
        topic = topics.overlay_view(view)
        topic.subscribe(running.node, shown.setdefault(topic.name, []).append)
    running.wait(lambda: all(map(running.node.count_publishers, shown)) and shown["overlay/item"], "the overlays")
    return shown


def test_the_nodes_give_the_librarys_record_and_rviz_its_overlays(running, cell):
    shown = watch_overlays(running)
    placed = running.sort(NORTH)
    assert (placed.outcome, placed.bin, placed.mass_g, placed.mass_source) == ("placed", "north", 1500, "item_master")
    offline = pickcell.Inspector(RIG).inspect(NORTH)
    for field in ("size_mm", "sigma_mm", "pose", "barcodes", "goods", "score", "volumetric_kg", "hashes"):
        assert getattr(placed, field) == getattr(offline, field) is not None
    assert (len(running.hardware.trajectories), running.hardware.robot.dropped_into) == (3, "north")
    running.wait(lambda: all(shown.values()), "every topic that RViz shows")
    running.wait(lambda: any(marker.ns == "bin contents" for marker in shown["overlay/scene"][-1].markers), "the item")
    assert "north: 1" in [marker.text for marker in shown["overlay/scene"][-1].markers]
    parts = [part for messages in shown.values() for part in getattr(messages[0], "markers", messages)]
    parts += [running.answers["size"][-1], *running.answers["views"][-1].views, running.outcomes[-1]]
    urdf = with_cameras(robot_urdf(cell.robot), RIG)
    assert all(f'<link name="{part.header.frame_id}"' in urdf for part in [*parts, running.client.state])
    assert running.answers["goods"][-1].tool == "soft_suction"


@pytest.mark.skipif(not vision.INSTALLED, reason="needs vision_msgs")
def test_other_tools_get_vision_msgs(running):
    flat, solid = [], []
    topics.Topic("cameras/top/detections", vision.Detection2DArray).subscribe(running.node, flat.append)
    topics.Topic("detections_3d", vision.Detection3DArray).subscribe(running.node, solid.append)
    running.await_nodes()
    running.sort(SOUTH)
    running.wait(lambda: flat and solid, "the detections")
    (seen,), (box,) = flat[0].detections, solid[0].detections
    label = running.answers["views"][-1].views[0].detections[0].label
    centre = RIG.cameras["top"].project(np.array([[-0.02, 0, 0.05]]))[0]
    assert (seen.header.frame_id, seen.results[0].hypothesis.class_id) == ("top_optical_frame", label)
    np.testing.assert_allclose([seen.bbox.center.position.x, seen.bbox.center.position.y], centre, atol=20)
    np.testing.assert_allclose([box.bbox.size.x, box.bbox.center.position.z], [0.32, 0.05], atol=0.002)


def test_each_capture_gets_one_answer_from_each_stage_and_one_outcome(running):
    first = len(running.outcomes)
    moves = len(running.hardware.trajectories)
    for shown, status, cause in [
        (RIG.empty, "empty", "nothing"),
        ({"top": NORTH["top"], "rear": NORTH["rear"]}, "bad_input", "front camera"),
        (NORTH | {"rear": NORTH["rear"][:100]}, "bad_input", "rear frame: the image is 1120x100"),
    ]:
        record = running.sort(shown)
        assert (record.status, record.outcome, record.bin) == (status, "left", None)
        assert cause in record.reason

    size = running.supervisor.processes["size"]
    size.send_signal(signal.SIGSTOP)
    unmeasured = running.sort(NORTH)
    size.send_signal(signal.SIGCONT)
    assert (unmeasured.reason, unmeasured.texts) == ("no answer in time from size", ["PK10000007"])
    assert len(running.hardware.trajectories) == moves

    ids = [outcome.capture_id for outcome in running.outcomes[first:]]
    assert [record.id for record in pickcell.read_records(running.journal)][-4:] == ids
    running.wait(lambda: running.answers["size"][-1].answer.capture_id == ids[-1], "the late size")
    for topic in ANSWERED:
        heard = Counter(getattr(message, "answer", message).capture_id for message in running.answers[topic.name])
        assert [heard[name] for name in ids] == [1] * 4, topic.name


@pytest.mark.parametrize(("following", "outcomes"), [(NORTH, ["placed"]), (SOUTH, ["left", "placed"])])
def test_after_a_missed_grip_only_the_same_item_gets_the_same_id(running, following, outcomes):
    missed = []
    listener = topics.RECAPTURE.subscribe(running.node, missed.append)
    running.await_nodes()
    running.hardware.slippery = True
    running.trigger(NORTH)
    running.wait(lambda: missed, "the recapture")
    running.hardware.slippery = False
    placed = running.sort(following, len(outcomes))
    running.node.destroy_subscription(listener)
    assert [pickcell.Record.from_json(one.record).outcome for one in running.outcomes[-len(outcomes) :]] == outcomes
    assert (placed.id == missed[0].data) == (following is NORTH)


def test_frames_that_come_while_sync_is_down_get_a_record(running):
    running.wait(lambda: "monitor" in topics.cameras(["top"])["top"].listeners(running.node), "the monitor")
    running.supervisor.processes["sync"].kill()
    running.supervisor.processes["sync"].wait()
    record = running.sort(NORTH)
    assert (record.outcome, record.outcome_reason) == ("left", "its frames came while the sync node was down")
    assert convert.nanoseconds(running.outcomes[-1].stamp) == running.triggers * 10**9
    running.wait(lambda: "Clear the table" in running.client.state.advice, "the advice")
    running.await_nodes()
    assert running.sort(SOUTH).outcome == "placed"


def test_frames_that_do_not_reach_a_running_sync_get_a_record(running):
    hearing = running.supervisor.processes["sync"]
    hearing.kill()
    hearing.wait()
    remaps = [f"{topic.name}:=nowhere" for topic in topics.cameras(RIG.cameras).values()]
    running.supervisor.start("sync", [*hearing.args, *(word for remap in remaps for word in ("-r", remap))])
    roster = Roster(running.node)
    running.wait(roster.is_connected, "the deaf sync")
    time.sleep(3)  # The monitor must have heard it for a while.
    record = running.sort(NORTH)
    assert record.outcome == "left"
    assert record.outcome_reason == "its frames did not reach the sync node, which needs a restart"
    running.supervisor.processes["sync"].kill()
    running.supervisor.processes["sync"].wait()
    running.wait(lambda: not roster.is_connected(), "sync's end")
    running.await_nodes()
    assert running.sort(SOUTH).outcome == "placed"


def test_a_read_on_the_scanners_topic_joins_the_next_item(running):
    reads = topics.SCANNER.publisher(running.node)
    running.wait(reads.get_subscription_count, "pick")
    time.sleep(1.1)  # A read just after the last item joins none.
    reads.publish(String(data="PK2scanned\r\n"))
    time.sleep(0.5)
    assert running.sort(SOUTH).texts[-1] == "PK2scanned"


def test_a_bin_that_is_confirmed_on_the_page_while_pick_is_down_is_empty_when_it_is_back(running):
    def in_north():
        return dict(zip(running.client.state.bins, running.client.state.bin_items, strict=True))["north"]

    running.sort(NORTH)
    running.wait(in_north, "an item in the bin")
    running.supervisor.processes["pick"].kill()
    running.supervisor.processes["pick"].wait()
    answer = httpx.post(
        f"{running.page}/emptied?bin=north", headers={"X-Pickcell": "page"}, timeout=30, trust_env=False
    )
    assert answer.status_code == 200
    running.await_nodes()
    running.wait(lambda: not in_north() and running.client.state.can_take_item, "the empty bin")


def test_an_interrupt_halts_the_arm_and_the_item_still_gets_its_record(running):
    moves = len(running.hardware.trajectories)
    running.hardware.robot.speedup = 0.5
    running.trigger(SOUTH)
    running.wait(lambda: len(running.hardware.trajectories) > moves, "a move")
    running.supervisor.__exit__()
    assert [process.returncode for process in running.supervisor.processes.values()] == [0] * len(PARTS["both"])
    last = list(pickcell.read_records(running.journal))[-1]
    assert (last.outcome, last.outcome_reason) == ("fault", "the cell was shut down in mid-move")
    move, *_, braking = running.hardware.trajectories[moves:]
    assert np.abs(braking.end - move.end).max() > 0.1


def test_a_broken_rig_stops_the_nodes_with_its_name(node, cell_file, tmp_path):
    with Supervisor(tmp_path) as supervisor:
        supervisor.start_nodes(node.get_namespace(), ["size"], cell=cell_file, rig=tmp_path / "gone.yaml")
        with pytest.raises(CellError, match=r"status 2: .*gone\.yaml: No such file"):
            supervisor.wait_until(lambda: False, 60, "a node to fail")
