"""The arm's driver against the mock robot: by the action where control_msgs is installed, and else by the topic."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.node import Node
from sensor_msgs.msg import JointState

from pickcell.core.errors import MotionError
from pickcell.manipulation.timing import timed
from pickcell_nodes.checks.arm import check_arm
from pickcell_nodes.devices.factory import make_device
from pickcell_nodes.devices.joint_feed import JointFeed
from pickcell_nodes.spinning import spinning
from tests.support.stand import FaultyRobot


@pytest.fixture
def moving(node, cell, wait_until):
    """Pick's arm is at speed on a long curve, and the guard's has heard of it."""
    hardware = FaultyRobot(node, cell)
    hardware.robot.speedup = 1
    ours = Node("arm", namespace=node.get_namespace(), context=node.context)
    picks, guards = (make_device("arm", ours, cell) for _ in range(2))
    curve = cell.robot.home + np.outer([0, 1, 2], [-4, 0, 0, 0, 0, 0]) + np.outer([0, 1, 0], [0, 0.8, 0, 0, 0, 0])
    move = timed(hardware.names, curve, cell.limits(1))
    with spinning(ours), ThreadPoolExecutor() as pool:
        wait_until(lambda: picks._controller.is_running)
        running = pool.submit(picks.execute, move, lambda _: None)
        wait_until(lambda: guards._brake._moves and guards.is_moving() and abs(hardware.robot.joints()[1][0]) > 0.8)
        yield SimpleNamespace(hardware=hardware, picks=picks, guards=guards, move=move, running=running)
        picks.stop()


def test_the_guard_brakes_along_the_path_that_pick_has_sent(moving, wait_until):
    moving.guards.brake()
    wait_until(lambda: len(moving.hardware.trajectories) > 1 and moving.hardware.robot.has_arrived)
    rest, _ = moving.hardware.robot.joints()
    pan, lift = moving.move.positions[::-1, :2].T
    assert rest[1] == pytest.approx(np.interp(rest[0], pan, lift), abs=0.002)
    assert abs(rest[0] - moving.move.end[0]) > 4


def test_a_braking_that_is_lost_is_sent_again(moving, wait_until):
    send = moving.guards._controller.send
    moving.guards._controller.send = lambda _: setattr(moving.guards._controller, "send", send)
    moving.guards.brake()
    wait_until(lambda: moving.hardware.robot.has_arrived)
    assert abs(moving.hardware.robot.joints()[0][0] - moving.move.end[0]) > 3


def test_joint_states_that_freeze_in_a_move_end_it(moving):
    last = moving.hardware.robot.joints()
    moving.hardware.robot.joints = lambda: last
    with pytest.raises(MotionError, match="frozen"):
        moving.running.result()


def test_joint_states_without_velocities_or_stamps_still_show_motion_and_time():
    clock = iter([1, 1.1, 1.2])
    feed = JointFeed(["a"], lambda: next(clock))
    for position in (0.5, 0.6, 0.8):
        feed.hear(JointState(name=["a"], position=[position]))
    assert (feed.newest.velocities[0], feed.elapsed_s) == (pytest.approx(2), pytest.approx(1.2))


def test_the_live_check_finds_the_controller_and_the_tool(node, cell):
    FaultyRobot(node, cell)
    findings = [(finding.subject, finding.ok) for finding in check_arm(node, cell)]
    assert findings == [("joint states", True), ("controller", True), ("tool", True)]
