"""Sorts and stops a real cell's nodes under `ros2 launch`: `python -m benchmarks.stopping OUT`.

The arm is ros2_control's own trajectory controller on its mock hardware, with the UR driver's settings. The UR's I/O
and safety topics are played by the tests' driver, and with `--fake-driver` its controller too. It needs ros2_control,
the UR driver's messages, and MoveIt or `--planner portable`.
"""

import os
import signal
import subprocess
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import typer
import yaml
from ament_index_python import get_package_prefix
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from ur_dashboard_msgs.msg import SafetyMode

from pickcell.config.cell import load_cell
from pickcell.config.rig_file import load_rig
from pickcell.devices.mock import MockRobot
from pickcell.perception.capture_files import find_captures, read_capture
from pickcell_nodes import convert
from pickcell_nodes.client import CellClient, CellError
from pickcell_nodes.clocks import every
from pickcell_nodes.description import example_site
from pickcell_nodes.devices.mock import MockCameras
from pickcell_nodes.devices.sampling import sample
from pickcell_nodes.kinematics import Kinematics
from pickcell_nodes.robot import robot_urdf
from pickcell_nodes.spinning import node_in, private_node
from pickcell_nodes.supervisor import Supervisor
from pickcell_sim.sdf import tag, values
from tests.support.motion import peak_accelerations
from tests.support.stand import ALL_NORTH, write_cell
from tests.support.ur_driver import StatusAndIo, UrDriver

_UR = {"controller": "/scaled_joint_trajectory_controller", "io": "/io_and_status_controller"}
_UR |= {"joint_states": "/joint_states", "grip_output": 16, "holding_input": 17}
_FAST_RAD_S = 1.5
_MOVED_RAD = 1e-5
_PATIENCE_S = 300


def main(
    out: Path,
    items: int = 10,
    stops: int = 3,
    speed_scale: float = 1.0,
    planner: str = "moveit",
    fake_driver: bool = False,
) -> None:
    """`stops` is how often each kind of stop is tried."""
    out = out.absolute()
    out.mkdir(parents=True)
    (out / "sorting.yaml").write_text(ALL_NORTH)
    cell_file = write_cell(out, "ur5e_cell.yaml", sorting="sorting.yaml", ur=_UR, cameras={"mode": "on_request"})
    with private_node("driver") as driver, node_in(driver.get_namespace(), "operator") as node, Supervisor(out) as site:
        bench = Bench(site, driver, node, load_cell(cell_file), out, fake_driver)
        arguments = {"cell": cell_file, "rig": example_site() / "rig.yaml", "records": out / "records.jsonl"}
        arguments |= {"namespace": node.get_namespace()[1:], "planner": planner, "speed_scale": speed_scale}
        launch = ["ros2", "launch", "pickcell_bringup", "cell.launch.py"]
        site.start("launch", launch + [f"{key}:={value}" for key, value in arguments.items()])
        for number in range(1, items + 1):
            bench.sort(f"item-{number}")
        for _ in range(stops):
            for kind in ("stop", "safeguard stop", "killed pick"):
                bench.stop(kind, _FAST_RAD_S * speed_scale)


class Bench:
    def __init__(self, site, driver, node, cell, out, fake_driver):
        self.site = site
        self.node = node
        self.cell = cell
        self.names = list(cell.robot.home_deg)
        self.states = deque(maxlen=5000)
        self.joints = cell.robot.home
        self.speed = 0
        self.client = CellClient(node=node)
        self.driver = UrDriver(driver, cell, cell.robot.ur_type) if fake_driver else None
        if self.driver:
            self.robot, self.status = self.driver.robot, self.driver.status
        else:
            self.robot = MockRobot(cell, Kinematics(robot_urdf(cell.robot)).pose, time.monotonic)
            self.status = StatusAndIo(driver, cell, self.robot, cell.robot.ur_type)
            scaling = driver.create_publisher(Float64, cell.ur.speed_scaling, 1)
            every(driver, 0.02, lambda: scaling.publish(Float64(data=100.0)))
            every(driver, 0.008, self.status.report_io)
            every(driver, 0.05, lambda: self.status.report_pose(self.joints))
            start_ros2_control(site, cell, out)
        sample(node, JointState, _UR["joint_states"], 0.02, self.on_state)
        rig = load_rig(example_site() / "rig.yaml")
        *cartons, _bottle = find_captures(example_site() / "images", rig.cameras).values()
        MockCameras(node, rig.cameras, partial(next, cycle([read_capture(rig, files) for files in cartons])))

    def on_state(self, state):
        self.joints = np.array([state.position[state.name.index(name)] for name in self.names])
        self.states.append((convert.nanoseconds(state.header.stamp) / 1e9, self.joints))
        self.speed = np.abs(state.velocity).max()
        if not self.driver:
            self.robot.jog(self.joints)

    def lay_item(self):
        self.wait(lambda: self.client.state.can_take_item, "the cell")
        for name in self.client.state.full_bins:
            self.client.empty_bin(name)
        self.robot.item_on_table = True

    def sort(self, name):
        self.lay_item()
        self.robot.dropped_into = None
        started = time.monotonic()
        record = self.client.sort(name)
        print(
            f"{name}: {record.outcome} {record.outcome_reason or record.bin}, let go over {self.robot.dropped_into}, "
            f"in {time.monotonic() - started:.1f} s",
            flush=True,
        )

    def stop(self, kind, fast_rad_s):
        self.lay_item()
        with ThreadPoolExecutor() as pool:
            sorting = pool.submit(self.client.sort, kind, timeout_s=_PATIENCE_S)
            pick = self.pick_process()
            while not (self.robot.holding and self.speed > fast_rad_s):
                assert not sorting.done(), sorting.result().outcome_reason
                time.sleep(0.002)
            speed, asked_s, asked_here_s = self.speed, time.time(), time.monotonic()
            if kind == "stop":
                self.client.stop()
            elif kind == "safeguard stop":
                self.status.set_safety(SafetyMode.SAFEGUARD_STOP)
            else:
                os.kill(pick, signal.SIGKILL)
            time.sleep(2)
            self.status.set_safety(SafetyMode.NORMAL)
            time.sleep(3)
            times, positions = map(np.array, zip(*list(self.states), strict=True))
            record = sorting.result()
        since = times > asked_s - 0.1
        times, positions = times[since] - asked_s, positions[since]
        moving = np.flatnonzero(np.abs(np.diff(positions, axis=0)).max(axis=1) > _MOVED_RAD)
        share = (peak_accelerations(times, positions) / self.cell.limits().acceleration).max()
        news = f"{kind} at {speed:.2f} rad/s: "
        if self.driver:
            served_s = min(moment for moment in self.driver.commands if moment > asked_here_s) - asked_here_s
            news += f"served in {1000 * served_s:.0f} ms, "
        news += f"at rest from {times[moving[-1] + 1]:.2f} s to {times[-1]:.1f} s, at most {share:.2f} of the limits; "
        print(f"{news}{record.outcome} {record.outcome_code}, the cell is {self.client.state.mode}", flush=True)
        for command in (self.client.release, self.client.reset):
            self.wait(partial(obeys, command), "the reset")

    def pick_process(self):
        pattern = f"pickcell_nodes/pick .*__ns:={self.node.get_namespace()}"
        return int(subprocess.check_output(["pgrep", "-f", pattern]))

    def wait(self, condition, what):
        self.site.wait_until(condition, _PATIENCE_S, what)


def obeys(command):
    try:
        command()
    except CellError:
        return False
    return True


def start_ros2_control(site, cell, out):
    names = list(cell.robot.home_deg)
    controller = _UR["controller"][1:]
    types = {"joint_state_broadcaster": {"type": "joint_state_broadcaster/JointStateBroadcaster"}}
    types[controller] = {"type": "joint_trajectory_controller/JointTrajectoryController"}
    tolerances = {name: {"trajectory": 0.2, "goal": 0.1} for name in names} | {"stopped_velocity_tolerance": 0.2}
    interfaces = {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
    settings = {
        "controller_manager": {"update_rate": 500} | types,
        controller: {"joints": names, "constraints": tolerances} | interfaces,
        "robot_state_publisher": {"robot_description": mock_system(cell)},
    }
    file = out / "controllers.yaml"
    file.write_text(yaml.safe_dump({node: {"ros__parameters": own} for node, own in settings.items()}, width=10**9))
    for package, name in (("robot_state_publisher",) * 2, ("controller_manager", "ros2_control_node")):
        site.start(name, [program(package, name), "--ros-args", "--params-file", str(file)])
    subprocess.run([program("controller_manager", "spawner"), *types, "-p", file], check=True, capture_output=True)


def program(package, name):
    return str(Path(get_package_prefix(package), "lib", package, name))


def mock_system(cell):
    """The cell's URDF, with its joints as mock hardware that starts at home."""

    def parameter(name, value):
        (element,) = values(param=value)
        element.set("name", name)
        return element

    hardware = tag("hardware", *values(plugin="mock_components/GenericSystem"), parameter("calculate_dynamics", True))
    system = tag("ros2_control", hardware, name="arm", type="system")
    for name, angle in zip(cell.robot.home_deg, cell.robot.home, strict=True):
        position = tag("state_interface", parameter("initial_value", angle), name="position")
        interfaces = (tag("command_interface", name="position"), position, tag("state_interface", name="velocity"))
        system.append(tag("joint", *interfaces, name=name))
    robot = ElementTree.fromstring(robot_urdf(cell.robot, "file://"))
    robot.append(system)
    return ElementTree.tostring(robot, encoding="unicode")


if __name__ == "__main__":
    typer.run(main)
