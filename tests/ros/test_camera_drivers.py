"""The sync node and the doctor's check, with stand-ins for real drivers and the settings that the docs give."""

import itertools
from contextlib import ExitStack

import numpy as np
import pytest
from std_msgs.msg import String

from pickcell.config.cell import load_cell
from pickcell.config.rig import Rig
from pickcell.config.rig_file import save_rig
from pickcell_nodes import frames, topics
from pickcell_nodes.checks.cameras import check_cameras
from pickcell_nodes.client import CellClient
from pickcell_nodes.services import serve
from pickcell_nodes.supervisor import CellError, Supervisor
from tests.support.camera_drivers import Pylon, RealSense, Table, UsbCam
from tests.support.stand import FaultyRobot, write_cell

pytestmark = pytest.mark.cell
VIEWS = ("top", "front", "rear")


class Site:
    def __init__(self, node, rig, folder, stack):
        self.node = node
        self.rig = rig
        self.table = Table()
        self.captures = []
        self.faults = []
        self._folder = folder
        self._stack = stack
        self._numbers = itertools.count(1)
        self._supervisor = stack.enter_context(Supervisor(folder / "logs"))
        self._trigger = topics.TRIGGER.publisher(node)
        topics.TRIPLET.subscribe(node, self.captures.append)
        topics.CAMERA_FAULT.subscribe(node, lambda fault: self.faults.append(fault.data))
        save_rig(rig, folder / "rig.yaml")

    def driver(self, kind, view, **how):
        return self._stack.enter_context(kind(self.node, self.table, view, self.rig.cameras[view], **how))

    def cell_file(self, cameras):
        return write_cell(self._folder, "suction_cell.yaml", cameras=cameras, timeouts={"frames_s": 5, "feedback_s": 5})

    def start(self, cameras, drivers, nodes=("sync",)):
        files = {"cell": self.cell_file(cameras), "rig": self._folder / "rig.yaml", "records": self._folder / "r.jsonl"}
        self._supervisor.start_nodes(self.node.get_namespace(), nodes, planner="portable", **files)
        self.wait(lambda: len(self.faults) > 4 and all(one.images.get_subscription_count() for one in drivers))

    def wait(self, condition):
        self._supervisor.wait_until(condition, 120, "the cell")

    def capture(self, fire=None):
        """Of a new item. Returns the reason why it was refused, and checks that it otherwise shows that item."""
        number = next(self._numbers)
        self.table.brightness = 40 * number % 256
        fire() if fire else self._trigger.publish(String(data=f"item-{number}"))
        self.wait(lambda: len(self.captures) >= number)
        (capture,) = self.captures[number - 1 :]
        if not capture.answer.reason:
            shown = [frames.rgb_pixels(image, "any").mean() for image in capture.images]
            np.testing.assert_allclose(shown, [self.table.brightness] * len(VIEWS), atol=2)
        return capture.answer.reason

    def check(self, cameras):
        return {one.subject: one for one in check_cameras(self.node, load_cell(self.cell_file(cameras)), self.rig)}


@pytest.fixture
def site(node, carton, tmp_path):
    rig = Rig({view: camera.resized(128, 96) for view, camera in carton[1].cameras.items()}, {})
    with ExitStack() as stack:
        yield Site(node, rig, tmp_path, stack)


def each(**device):
    return {"devices": {view: dict(device) for view in VIEWS}}


def webcams(site):
    return [site.driver(UsbCam, view, early_s=early) for view, early in zip(VIEWS, (0.05, 0.5, 0.95), strict=True)]


def pulse(drivers):
    for driver in drivers:
        driver.expose()


def test_three_webcams_show_each_item_and_the_doctor_makes_no_capture(site):
    site.start(each(type="usb_cam"), webcams(site))
    assert [site.capture() for _ in range(3)] == [""] * 3
    found = site.check(each(type="usb_cam"))
    assert [one for one in found.values() if not one.ok] == []
    assert "frames a second on" in found["top camera rate"].text
    assert found["top camera frames"].text == "yuv422_yuy2, 128x96 as in the rig"
    assert "no calibration" in found["top camera CameraInfo"].text
    assert "between rear and top, so frames may be paired by their arrival" in found["camera skew"].text
    assert len(site.captures) == 3


def test_a_rig_may_mix_drivers_and_topics(site):
    drivers = [site.driver(RealSense, "top"), site.driver(Pylon, "front")]
    drivers.append(site.driver(RealSense, "rear", color_qos="SYSTEM_DEFAULT"))
    rear = {"topic": f"{site.node.get_namespace()}/cameras/rear/color/image_raw"}
    site.start({"devices": {"top": {"type": "realsense"}, "front": {"type": "pylon"}, "rear": rear}}, drivers)
    assert [site.capture() for _ in range(3)] == [""] * 3


def test_pylon_cameras_on_a_trigger_line_give_one_capture_a_pulse(site):
    drivers = [site.driver(Pylon, view, on_line=True) for view in VIEWS]
    site.start({"mode": "triggered"} | each(type="pylon"), drivers)
    for _ in range(3):
        assert site.capture(lambda: pulse(drivers)) == ""
        let_pass(site)


def let_pass(site):
    """Until the drivers have begun to wait for a trigger anew."""
    reports = len(site.faults)
    site.wait(lambda: len(site.faults) > reports + 4)


def test_one_service_pulses_the_line_and_its_refusal_or_absence_is_named(site):
    drivers = [site.driver(Pylon, view, on_line=True) for view in VIEWS]
    site.start(each(type="pylon", trigger_service="pulse"), drivers)
    assert site.capture().endswith("/pulse, which triggers the top camera")
    refusals = [None, "the output is locked", None]

    def on_call():
        return refusals.pop(0) or pulse(drivers)

    serve(site.node, "pulse", on_call)
    found = site.check(each(type="pylon", trigger_service="pulse"))
    assert found["top camera trigger"].ok
    assert len(refusals) == 3
    assert site.capture() == ""
    let_pass(site)
    assert site.capture().endswith("/pulse refused to trigger: the output is locked")
    assert site.capture() == ""


def test_the_service_of_a_pylon_driver_that_triggers_itself_is_not_called(site):
    drivers = [site.driver(Pylon, view) for view in VIEWS]
    devices = {view: {"trigger_service": f"cameras/{view}/execute_software_trigger"} for view in VIEWS}
    site.start({"devices": devices}, drivers)
    site.wait(lambda: "top" in site.faults[-1])
    assert site.capture().startswith("the top camera streams, but has a trigger_service")
    assert [driver.service_calls for driver in drivers] == [0, 0, 0]


def test_a_drivers_other_lens_refuses_captures_until_it_is_corrected(site):
    drivers = [site.driver(RealSense, view) for view in VIEWS]
    for driver in drivers[1:]:
        driver.info.k[0] *= 1.2
    cameras = each(type="realsense")
    cameras["devices"]["front"]["check_info"] = False
    site.start(cameras, drivers)
    site.wait(lambda: site.faults[-1])
    assert site.capture().startswith("the rear camera's CameraInfo has a focal length of")
    assert [subject for subject, one in site.check(cameras).items() if not one.ok] == ["rear camera CameraInfo"]
    drivers[2].info.k[0] /= 1.2
    site.wait(lambda: not site.faults[-1])
    assert site.capture() == ""


def test_streams_in_the_default_mode_make_no_item_and_pause_the_cell_with_the_cause(site, cell):
    FaultyRobot(site.node, cell)
    client = CellClient(node=site.node)
    outcomes = []
    topics.OUTCOME.subscribe(site.node, outcomes.append)
    with ExitStack() as streams:
        drivers = [streams.enter_context(UsbCam(site.node, site.table, *one, 0)) for one in site.rig.cameras.items()]
        site.start({}, drivers, ["sync", "pick", "guard", "monitor"])
        site.wait(lambda: client.state.reason_code == "camera_misconfigured")
        assert client.state.mode == "paused"
        assert "camera streams, but cameras.mode is triggered" in client.state.reason
        assert not site.check({})["top camera rate"].ok
    site.wait(lambda: client.state.mode == "ready")
    assert site.captures == outcomes == []


def test_the_doctor_names_a_missing_driver_and_a_wrong_size(site):
    site.driver(UsbCam, "top", early_s=0).size = {"width": 64, "height": 48}
    site.driver(UsbCam, "front", early_s=3)
    failed = {subject: one.text for subject, one in site.check(each(type="usb_cam")).items() if not one.ok}
    assert list(failed) == ["top camera frames", "front camera stamps", "rear camera"]
    assert "64x48, but the top camera is calibrated for 128x96" in failed["top camera frames"]
    assert failed["rear camera"].endswith("/cameras/rear/image_raw")


def test_a_device_that_the_rig_lacks_ends_the_node_with_its_name(site):
    cameras = {"devices": {"side": {"type": "usb_cam"}}}
    with pytest.raises(CellError, match=r"status 2: .*cell\.yaml: cameras\.devices: no such camera in the rig: 'side'"):
        site.start(cameras, [])
    assert not site.check(cameras)["cameras"].ok


def test_the_doctor_listens_to_a_live_site_and_names_the_silent_camera(site, cell, cli, tmp_path):
    FaultyRobot(site.node, cell)
    for view in VIEWS[:2]:
        site.driver(RealSense, view)
    files = ["--cell", site.cell_file(each(type="realsense")), "--rig", tmp_path / "rig.yaml"]
    where = ["--records", tmp_path / "r.jsonl", "--namespace", site.node.get_namespace()]
    done = cli("doctor", *files, *where, "--planner", "portable", "--live", "--json")
    results = {row["check"]: row["result"] for row in done.rows}
    assert (done.returncode, results["joint states"]) == (2, "ok")
    assert {check.split()[0] for check, result in results.items() if result == "failed"} == {"rear"}, done.stdout
