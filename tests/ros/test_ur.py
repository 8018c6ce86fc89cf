"""The hardware path, with the real control_msgs and ur_msgs, against a driver that follows the UR driver's source."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.node import Node

from pickcell.config.cell import load_cell
from pickcell.manipulation.executor import Executor
from pickcell_nodes.checks.arm import check_arm
from pickcell_nodes.devices.factory import make_device
from pickcell_nodes.planners.portable import PortablePlanner
from pickcell_nodes.spinning import spinning
from tests.support.controlled import Site
from tests.support.motion import peak_accelerations
from tests.support.stand import AT_ONCE, write_cell

pytest.importorskip("control_msgs")
SafetyMode = pytest.importorskip("ur_dashboard_msgs.msg").SafetyMode
UrDriver = pytest.importorskip("tests.support.ur_driver").UrDriver


@pytest.fixture
def wired(node, changer_cell, tmp_path, inspected, wait_until):
    ids = {name: number for number, name in enumerate(changer_cell.rack, 1)}
    changer = {"unlock_output": 1, "locked_input": 0, "id_inputs": [4, 5, 6, 7], "ids": ids}
    ur = {"grip_output": 16, "holding_input": 17, "opening_output": 0, "changer": changer}
    cell = load_cell(write_cell(tmp_path, "cell.yaml", ur=ur))
    driver = UrDriver(node, cell)
    driver.robot.speedup = AT_ONCE
    ours = Node("arm", namespace=node.get_namespace(), context=node.context)
    arm, gripper, guards = (make_device(kind, ours, cell) for kind in ("arm", "gripper", "arm"))
    site = Site(cell, tmp_path, executor=Executor(cell, PortablePlanner(cell), arm, gripper))

    def sort(goods="carton"):
        driver.robot.item_on_table = True
        item = inspected(goods, ["PK1"], (0.2, 0.12, 0.1))
        return site.sort(f"item-{len(site.published)}", item)

    @contextmanager
    def in_carry():
        """The block runs while the item is carried at speed."""
        driver.robot.tool = "telescopic_splint"
        driver.robot.speedup = 1
        with ThreadPoolExecutor() as pool:
            sorting = pool.submit(sort)
            wait_until(lambda: driver.robot.holding and abs(driver.robot.joints()[1][0]) > 1)
            driver.log.clear()
            yield sorting

    with spinning(ours):
        wait_until(lambda: arm._controller.has_action and gripper._client.service_is_ready() and not arm.obstruction())
        wait_until(arm._payload_client.service_is_ready)
        parts = {"robot": driver.robot, "status": driver.status, "cell": cell, "arm": arm, "guards": guards}
        yield SimpleNamespace(driver=driver, site=site, sort=sort, in_carry=in_carry, **parts)


def test_items_are_sorted_with_a_change_of_tool_though_the_inputs_bounce(wired):
    robot = wired.robot
    assert (wired.sort().bin, robot.dropped_into, robot.tool) == ("north", "north", "telescopic_splint")
    assert max(wired.status.analog) == pytest.approx((120 + 2 + 12 - 80) / (340 - 80), abs=0.005)
    assert (wired.sort("puffed_food").bin, robot.dropped_into, robot.tool) == ("food", "food", "soft_suction")
    assert wired.status.outputs == set()


def test_the_payload_follows_the_changer_the_tool_and_the_item(wired):
    assert wired.sort().outcome == "placed"
    changer, tool, item = 0.5, 1.1, 150 * 0.202 * 0.122 * 0.102
    masses, depths = np.transpose(wired.status.payloads)
    np.testing.assert_allclose(masses, [changer, changer + tool, changer + tool + item, changer + tool], atol=0.02)
    np.testing.assert_allclose(depths[:2], [0.02, (changer * 0.02 + tool * 0.165) / (changer + tool)], atol=1e-4)


def test_an_output_that_does_not_switch_halts_the_cell_though_the_driver_reports_success(wired):
    wired.status.sets_outputs = False
    assert (wired.sort().outcome, wired.robot.item_on_table) == ("left", True)
    assert "output 1 did not switch on" in wired.site.settle().cause.text


def test_an_arm_that_lags_too_far_halts_the_cell_with_the_drivers_cause(wired):
    wired.robot.speedup = 1
    wired.driver.lag_s = 0.5
    assert (wired.sort().outcome, wired.robot.item_on_table) == ("left", True)
    assert "path tolerance violation" in wired.site.settle().cause.text


def test_a_glitch_of_the_vacuum_switch_loses_no_item_and_a_full_move_keeps_within_the_path_tolerance(wired):
    with wired.in_carry() as sorting:
        wired.status.glitch_until_s = time.monotonic() + 0.005
    assert sorting.result().outcome == "placed"


@pytest.mark.parametrize(
    ("ur_type", "tcp_m", "outcome"), [("ur10e", 0, "left"), ("ur10", 0.1, "left"), ("ur10", 0.04, "placed")]
)
def test_another_model_or_tool_than_the_urdfs_is_refused_before_the_first_move(wired, ur_type, tcp_m, outcome):
    vars(wired.status).update(ur_type=ur_type, tcp_m=tcp_m)
    assert wired.sort().outcome == outcome
    if outcome == "left":
        assert (wired.site.settle().cause.code, wired.driver.commands) == ("wrong_model", [])


@pytest.mark.parametrize(("by", "slider"), [("pick", 1), ("the guard", 1), ("both", 1), ("both", 0.9), ("both", 0.5)])
def test_a_stop_brakes_within_the_limits_and_keeps_the_grip(wired, wait_until, by, slider):
    wired.driver.slider = slider
    with wired.in_carry() as sorting:
        if by != "pick":
            wired.guards.brake()
        if by != "the guard":
            wired.site.stop()
    wait_until(lambda: wired.robot.has_arrived)
    assert (sorting.result().outcome, wired.robot.holding) == ("fault", True)
    assert np.abs(wired.robot.tool_position()[:2] - wired.cell.bins["north"].block.centre[:2]).max() > 0.1
    times, positions, _ = zip(*list(wired.driver.log), strict=True)
    assert (peak_accelerations(times, positions) < 1.1 * wired.cell.limits().acceleration).all()


@pytest.mark.parametrize(
    ("mode", "code"),
    [
        ("SAFEGUARD_STOP", "safeguard_stop"),
        ("PROTECTIVE_STOP", "protective_stop"),
        ("ROBOT_EMERGENCY_STOP", "emergency_stop"),
        ("stopped", "arm_not_ready"),
        ("paused", "arm_not_ready"),
    ],
)
def test_a_move_is_never_resumed_after_the_arms_own_stop(wired, wait_until, mode, code):
    status = wired.status
    with wired.in_carry() as sorting:
        status.set_safety(getattr(SafetyMode, mode, SafetyMode.NORMAL))
        status.set_program(mode != "stopped")
        wired.driver.is_paused = mode == "paused"
    assert (sorting.result().outcome, sorting.result().outcome_code) == ("fault", code)
    wait_until(lambda: not wired.driver.scaling and not wired.arm.is_moving())
    assert wired.site.reset() == wired.arm.obstruction().text
    time.sleep(0.5)
    resting, _ = wired.driver.measured
    status.set_safety(SafetyMode.NORMAL)
    status.set_program(True)
    wired.driver.is_paused = False
    wait_until(lambda: wired.driver.scaling == 1 and not wired.arm.obstruction() and wired.robot.has_arrived)
    np.testing.assert_allclose(wired.driver.measured[0], resting, atol=0.003)
    assert (wired.site.settle().cause.code, wired.robot.holding) == (code, True)
    wired.robot.speedup = AT_ONCE
    for command in (wired.site.release, wired.site.reset):
        assert command() is None
        wired.site.settle()
    assert wired.sort().outcome == "placed"


def test_frozen_joint_states_end_the_move(wired):
    with wired.in_carry() as sorting:
        wired.driver.cable_is_in = False
    assert (sorting.result().outcome, "frozen" in sorting.result().outcome_reason) == ("fault", True)


def test_the_live_check_names_what_is_wrong_and_commands_nothing(wired, node):
    def failures():
        with spinning(Node("doctor", namespace=node.get_namespace(), context=node.context)) as doctor:
            findings = list(check_arm(doctor, wired.cell))
        assert [one.subject for one in findings] == ["joint states", "controller", "safety", "model", "payload", "I/O"]
        return [finding.subject for finding in findings if not finding.ok]

    assert failures() == []
    wired.status.set_safety(SafetyMode.PROTECTIVE_STOP)
    wired.status.ur_type = "ur5e"
    assert (failures(), wired.driver.commands, wired.status.outputs) == (["safety", "model"], [], set())
