"""The cell under the real `ros2 launch`."""

import json
import os
import secrets
import shutil
import subprocess
import sys

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from pickcell.config.rig_file import save_rig
from pickcell.core.camera_names import PAPER_CAMERAS
from pickcell_nodes.description import environment
from pickcell_nodes.heartbeat import Readiness
from pickcell_nodes.supervisor import Supervisor
from tests.support.stand import ALL_NORTH, NEEDS_MOVEIT, recorded, write_cell

pytestmark = [pytest.mark.cell, pytest.mark.skipif(not shutil.which("ros2"), reason="needs ros2 launch")]
LAUNCH = ["ros2", "launch", "pickcell_bringup", "cell.launch.py"]
HOSTS = {"perception": "10.77.0.1", "motion": "10.77.0.2"}


@pytest.fixture
def site(tmp_path):
    """Starts programs for a cell in `tmp_path`, which has a rig, a cell file and one capture."""
    rig, (frames,) = recorded(1)
    save_rig(rig, tmp_path / "rig.yaml")
    np.savez(tmp_path / "frames.npz", **frames)
    (tmp_path / "sorting.yaml").write_text(ALL_NORTH)
    write_cell(tmp_path, "cell.yaml", sorting="sorting.yaml", network=HOSTS, timeouts={"feedback_s": 5})
    with Supervisor(tmp_path / "logs") as supervisor:
        yield supervisor


def launch(site, folder, namespace, part="both", on=()):
    files = {"cell": "cell.yaml", "rig": "rig.yaml", "records": f"{namespace}.jsonl"}
    arguments = [f"{key}:={folder / name}" for key, name in files.items()]
    arguments += [f"namespace:={namespace}", f"part:={part}", "planner:=portable"]
    site.start(f"{namespace} {part}", [*on, *LAUNCH, *arguments])


def driver(folder, namespace, role):
    return [sys.executable, "-m", "tests.support.drivers", str(folder), f"/{namespace}", str(role)]


def outcomes(path):
    return [json.loads(line)["outcome"] for line in path.read_text().splitlines()]


@pytest.fixture
def hosts():
    """What to put before a command to run it on each of two hosts, which reach only each other."""
    first, second = names = [f"pickcell{secrets.token_hex(3)}" for _ in HOSTS]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", first]).returncode:
        pytest.skip("needs the right to make network namespaces")
    steps = [f"netns add {second}", f"link add eth0 netns {first} type veth peer eth0 netns {second}"]
    for name, address in zip(names, HOSTS.values(), strict=True):
        steps += [
            f"-n {name} {step}" for step in (f"addr add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
        ]
    for step in steps:
        subprocess.run(["ip", *step.split()], check=True)
    yield {part: ["ip", "netns", "exec", name] for part, name in zip(HOSTS, names, strict=True)}
    for name in names:
        subprocess.run(["ip", "netns", "delete", name], check=True)


def test_on_two_hosts_fifty_captures_get_fifty_outcomes(hosts, site, tmp_path):
    for part, on in hosts.items():
        launch(site, tmp_path, "split", part, on)
    site.start("robot", [*hosts["motion"], *driver(tmp_path, "split", "robot")], environment())
    cameras = [*hosts["perception"], *driver(tmp_path, "split", 50)]
    subprocess.run(cameras, env=os.environ | environment(), check=True, timeout=400)
    assert outcomes(tmp_path / "split.jsonl") == ["placed"] * 50


def test_two_cells_do_not_hear_each_other_and_nothing_leaves_their_host(hosts, site, tmp_path):
    def packets():
        counter = [*hosts["perception"], "cat", "/proc/net/snmp"]
        names, numbers = (line.split() for line in subprocess.check_output(counter, text=True).splitlines()[:2])
        return int(numbers[names.index("InReceives")])

    for namespace in ("one", "two"):
        launch(site, tmp_path, namespace, on=hosts["motion"])
        site.start(f"{namespace} robot", [*hosts["motion"], *driver(tmp_path, namespace, "robot")], environment())
    for namespace, count in (("one", 3), ("two", 2)):
        cameras = [*hosts["motion"], *driver(tmp_path, namespace, count)]
        subprocess.run(cameras, env=os.environ | environment(), check=True, timeout=200)
    assert [outcomes(tmp_path / f"{name}.jsonl") for name in ("one", "two")] == [["placed"] * 3, ["placed"] * 2]
    sockets = subprocess.check_output([*hosts["motion"], "ss", "-Hlntu"], text=True).splitlines()
    assert {line.split()[4].rpartition(":")[0] for line in sockets} == {"127.0.0.1"}
    assert packets() == 0


def test_a_killed_node_comes_back_and_rviz_finds_the_robot_and_the_cameras(node, site, tmp_path):
    launch(site, tmp_path, namespace := node.get_namespace()[1:])
    descriptions, latched = [], QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(String, "robot_description", descriptions.append, latched)
    site.wait_until(Readiness(node, PAPER_CAMERAS), 120, "the nodes")
    site.wait_until(lambda: descriptions and node.count_publishers("tf_static"), 30, "the robot")
    assert all(f'<link name="{view}_optical_frame"' in descriptions[0].data for view in PAPER_CAMERAS)
    subprocess.run(["pkill", "-KILL", "-f", f"pickcell_nodes/size .*{namespace}"], check=True)
    log = tmp_path / "logs" / f"{namespace} both.log"
    site.wait_until(lambda: log.read_text().count("[size-3]: process started") == 2, 30, "the size node")
    site.wait_until(Readiness(node, PAPER_CAMERAS), 120, "the nodes")


def test_a_bad_configuration_ends_the_launch_with_its_cause(node, site, tmp_path):
    write_cell(
        tmp_path,
        "cell.yaml",
        reject_bin="far",
        bins={name: {"centre_mm": [-4000, 0, 0], "size_mm": [500] * 3} for name in ("far", "north")},
        sorting="sorting.yaml",
    )
    launch(site, tmp_path, "bad")
    site.processes["bad both"].wait(120)
    assert "cell.yaml: bins.far is out of reach" in (tmp_path / "logs" / "bad both.log").read_text()


def test_a_real_launch_without_a_cell_file_starts_nothing(site, tmp_path):
    done = subprocess.run([*LAUNCH, f"rig:={tmp_path / 'rig.yaml'}"], capture_output=True, text=True, timeout=60)
    assert done.returncode
    assert "a real cell needs cell:=FILE" in done.stdout + done.stderr
    assert "process started" not in done.stdout


def test_mock_hardware_sorts_recorded_parcels(node, tmp_path):
    command = [*LAUNCH, "hardware:=mock", "planner:=portable", "parcels:=4"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert "4 of 4 parcels are in a bin" in done.stdout


@NEEDS_MOVEIT
def test_without_arguments_moveit_sorts_in_gazebo(node, tmp_path):
    done = subprocess.run([*LAUNCH, "parcels:=1"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert "planning with the moveit planner" in done.stdout
    assert "1 of 1 are in the right bin" in done.stdout
    assert "1 of 1 labels were read rightly" in done.stdout
