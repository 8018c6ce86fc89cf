"""The contract of the `Planner` interface, which the portable planner and MoveIt both keep."""

import os
import secrets
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from pickcell.config.cell import Bin, load_cell
from pickcell.core.barcode import Barcode
from pickcell.core.block import Block
from pickcell.core.errors import ConfigError, MotionError, NoPlanError
from pickcell.core.goods import Goods
from pickcell.core.inspection import Inspection
from pickcell.core.measurement import Measurement
from pickcell.manipulation.executor import Executor
from pickcell_nodes.checks.reach import check_reach
from pickcell_nodes.description import environment
from pickcell_nodes.planners.process import PlannerProcess
from pickcell_nodes.robot import robot_urdf
from pickcell_train.rendering.products import random_product
from tests.support.controlled import Site
from tests.support.stand import NEEDS_MOVEIT, write_cell
from tests.support.ur_arms import flange_pose


class Rehearsal:
    """An arm and a tool that check each move, and are where it ends."""

    def __init__(self, cell, planner):
        self.cell, self.planner, self.at = cell, planner, cell.robot.home
        self.held, self.tool, self.changes = False, None, []

    def joints(self):
        return self.at

    def execute(self, move, _):
        np.testing.assert_allclose(move.positions[0], self.at, atol=1e-4)
        assert (np.diff(move.times) > 0).all()
        assert not move.velocities[-1].any()
        assert (
            np.abs(np.diff(move.positions, axis=0) / np.diff(move.times)[:, None]) < 1.02 * self.planner.limits().speed
        ).all()
        self.at = move.end

    def stop(self):
        pytest.fail("the arm was stopped")

    def couple(self, tool):
        if name := tool or self.tool:
            np.testing.assert_allclose(
                self.planner.tool_pose(self.at), self.cell.rack[name].seat.tool_pose(-0.06), atol=5e-4
            )
        self.tool, self.changes = tool, self.changes + [tool] * bool(tool)
        return True

    def grip(self):
        self.held = True
        return True

    def open(self):
        self.held = False
        return True

    def holding(self):
        return self.held

    def mounted(self):
        return self.tool

    def obstruction(self, *_):
        return None

    prepare = set_payload = spread = obstruction


@pytest.fixture(scope="module", params=["portable", pytest.param("moveit", marks=NEEDS_MOVEIT)])
def planner_name(request):
    return request.param


def started(name, cell):
    os.environ |= environment() | {"ROS_DOMAIN_ID": str(1 + secrets.randbelow(100))}
    yield (planner := PlannerProcess(name, cell, "/contract"))
    planner.close()


@pytest.fixture(scope="module")
def process(planner_name, cell):
    yield from started(planner_name, cell)


@pytest.fixture(scope="module")
def changer_planner(planner_name, changer_cell):
    yield from started(planner_name, changer_cell)


@pytest.fixture
def planner(process, cell):
    process.set_obstacles(cell.fixtures())
    process.carry([])
    return process


def above(x, y, z, yaw=0.0):
    return Block(np.array([x, y, 0]), np.ones(3), yaw).tool_pose(z)


@pytest.mark.parametrize("seed", range(5))
def test_the_urdf_is_a_ur10_by_its_makers_dh_parameters(planner, seed):
    joints = np.random.default_rng(seed).uniform(-3, 3, 6)
    pose = np.diag([-1.0, -1, 1, 1]) @ flange_pose("ur10", joints)
    tip = (pose @ (0, 0, 0.25, 1))[:3] + np.array([-0.85, 0, 0.15])
    np.testing.assert_allclose(planner.tool_pose(joints)[:3, 3], tip, atol=1e-6)


def test_a_straight_move_is_straight(planner, cell):
    start = planner.plan(cell.robot.home, above(0.05, 0.1, 0.4, 1.0)).end
    path = np.array([planner.tool_pose(q) for q in planner.straight(start, above(0.05, 0.1, 0.05, 1.0)).positions])
    assert np.abs(path[:, :2, 3] - (0.05, 0.1)).max() < 0.001
    np.testing.assert_allclose(path[-1], above(0.05, 0.1, 0.05, 1.0), atol=0.001)


def test_the_arm_goes_around_an_obstacle_until_that_is_gone(planner, cell):
    start, goal = (planner.plan(cell.robot.home, above(0, y, 0.1)).end for y in (-0.4, 0.4))
    wall = Block(np.array([0.1, 0, 0.15]), np.array([0.7, 0.05, 0.3]))
    planner.set_obstacles(cell.fixtures() | {"wall": wall})
    assert not planner.is_free(np.array([start, goal]))
    move = planner.plan_joints(start, goal)
    np.testing.assert_allclose(move.positions[[0, -1]], [start, goal], atol=1e-4)
    for joints in move.positions:
        assert (np.abs(planner.tool_pose(joints)[:3, 3] - wall.centre) > wall.size / 2 - 0.001).any()
    planner.set_obstacles(cell.fixtures() | {"wall": replace(wall, centre=wall.centre + np.array([3, 0, 0]))})
    assert planner.is_free(np.array([start, goal]))


def test_a_transfer_keeps_the_clearance_and_a_straight_move_lets_only_the_tool_come_nearer(planner, cell):
    start, goal = (planner.plan(cell.robot.home, above(0, y, 0.2)).end for y in (-0.4, 0.4))
    wall = Block(np.array([0.1, 0, 0.15]), np.array([0.7, 0.05, 0.3]))
    planner.set_obstacles(cell.fixtures() | {"wall": wall})
    tips = np.array([planner.tool_pose(joints)[:3, 3] for joints in planner.plan_joints(start, goal).positions])
    assert np.linalg.norm(np.maximum(np.abs(tips - wall.centre) - wall.size / 2, 0), axis=1).min() > 0.014
    with pytest.raises(NoPlanError):
        planner.plan(start, above(0, -0.4, 0.01))
    assert planner.straight(start, above(0, -0.4, 0.01))


def test_the_arm_keeps_the_clearance_and_what_is_too_near_is_named(planner, cell):
    joints = planner.plan(cell.robot.home, above(0, 0, 0.2)).end

    def contacts(gap):
        """Of a plate beside the wrist."""
        plate = Block(np.array([gap + 0.05, 0, 0.52]), np.array([0.1, 0.02, 0.02]))
        planner.set_obstacles({"plate": plate})
        return planner.contacts(joints)

    radius_of_the_wrist = 0.047
    assert contacts(radius_of_the_wrist + 0.025) == []
    assert contacts(radius_of_the_wrist + 0.007) == ["wrist_2_link at plate"]
    planner.set_obstacles({})
    assert "shoulder_link at forearm_link" in planner.contacts(np.radians([0, -90, 178, 0, 0, 0]))
    assert planner.is_free(np.array([joints, joints]))


def test_low_limits_only_slow_the_moves(planner_name, cell, tmp_path):
    joints = {name: {"max_velocity": 0.3, "max_acceleration": 0.5} for name in cell.robot.home_deg}
    (tmp_path / "limits.yaml").write_text(yaml.safe_dump({"joint_limits": joints}))
    slow = load_cell(write_cell(tmp_path, "suction_cell.yaml", robot={"joint_limits": str(tmp_path / "limits.yaml")}))
    for planner in started(planner_name, slow):
        transfer = planner.plan(slow.robot.home, above(0, 0, 0.5))
        for move in (transfer, planner.straight(transfer.end, above(0, 0, 0.05))):
            assert 0.2 < np.abs(move.velocities).max() < 0.303


def test_an_attached_item_collides_until_it_is_replaced_or_released(planner, cell):
    start = planner.plan(cell.robot.home, above(0, 0, 0.4)).end
    planner.carry([Block(np.array([0, 0, 0.105]), np.full(3, 0.2))])
    planner.straight(start, above(0, 0, 0.21))
    with pytest.raises(NoPlanError):
        planner.straight(start, above(0, 0, 0.2))
    planner.carry([Block(np.array([0, 0, 0.055]), np.full(3, 0.1))])
    planner.straight(start, above(0, 0, 0.11))
    planner.carry([])
    planner.straight(start, above(0, 0, 0.01))


def test_after_any_changes_of_the_scene_only_what_is_there_collides(planner, cell):
    rng, pose = np.random.default_rng(0), above(0, 0, 0.6)
    joints = planner.plan(cell.robot.home, pose).end
    # Long rods that point down from the tool, and cubes at the ends that they could have.
    places = np.array([[x, y, 0.3] for x in (0, 0.1, 0.2) for y in (-0.1, 0, 0.1)])
    rods = [Block(place, np.array([0.02, 0.02, 0.2])) for place in places]
    cubes = [Block((pose @ (*place, 1))[:3], np.full(3, 0.05)) for place in places]
    for step in range(150):
        if step % 10 == 0:
            held = rng.permutation(9)[: rng.integers(4)].tolist()
        standing = rng.permutation(9)[: rng.integers(6)].tolist()
        planner.set_obstacles(cell.fixtures() | {f"cube {number}": cubes[number] for number in standing})
        planner.carry([rods[number] for number in held])
        assert planner.is_free(np.array([joints, joints])) == set(held).isdisjoint(standing)
        if step % 3 == 0 and set(held).isdisjoint(standing):
            assert planner.plan_joints(joints, joints)


@pytest.mark.parametrize("pose", [above(2, 0, 0.3), above(0, 0, -0.05)])
def test_a_goal_out_of_reach_or_inside_the_table_has_no_plan(planner, cell, pose):
    start = planner.plan(cell.robot.home, above(0, 0, 0.4)).end
    for way in (planner.plan, planner.straight):
        with pytest.raises(NoPlanError):
            way(start, pose)


def test_a_bin_out_of_reach_is_named_with_its_file(planner, cell):
    check_reach(cell, planner)
    far = Bin(centre_mm=(-3000, 0, -160), size_mm=(600, 600, 320))
    with pytest.raises(ConfigError, match=r"suction_cell\.yaml: bins\.far is out of reach"):
        check_reach(cell.model_copy(update={"bins": cell.bins | {"far": far}}), planner)


@pytest.mark.parametrize("seed", range(2))
def test_every_bin_of_the_suction_cell_can_be_served(planner, cell, inspected, tmp_path, seed):
    rng, stage = np.random.default_rng(seed), Rehearsal(cell, planner)
    site = Site(cell, tmp_path, executor=Executor(cell, planner, stage, stage))
    kinds = {
        "north": ("carton", "PK1"),
        "south": ("carton", "PK2"),
        "snacks": ("puffed_food", "1"),
        "reject": ("carton", "1"),
    }
    for number, (bin, (goods, text)) in enumerate(list(kinds.items()) * 3):
        size, pose = rng.uniform((0.17, 0.12, 0.06), (0.34, 0.25, 0.22)), rng.uniform(-1, 1, 3) * (0.05, 0.05, 1.57)
        record = site.sort(str(number), inspected(goods, [text], size, pose))
        assert record.bin == bin, record.outcome_reason
        np.testing.assert_allclose(stage.at, cell.robot.home, atol=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_the_ur5e_serves_every_bin_with_cartons_and_bags(planner_name, cell_file, inspected, tmp_path, seed):
    cell = load_cell(cell_file.with_name("ur5e_cell.yaml"))
    rng = np.random.default_rng(seed)
    for planner in started(planner_name, cell):
        check_reach(cell, planner)
        stage = Rehearsal(cell, planner)
        site = Site(cell, tmp_path, executor=Executor(cell, planner, stage, stage))
        for number, (bin, text) in enumerate([("north", "PK1"), ("south", "PK2"), ("reject", "1"), ("snacks", "")] * 4):
            size, pose = rng.uniform((0.17, 0.12, 0.06), (0.34, 0.25, 0.22)), rng.uniform(-1, 1, 3) * (0.05, 0.05, 1.57)
            item = inspected("carton", [text], size, pose)
            if not text:
                bag, _ = random_product(rng, "puffed_food", 0.05)
                item = Inspection(Measurement(bag.cuboid, (0.004,) * 3, irregular=True), [], Goods("puffed_food", 1))
            record = site.sort(str(number), item)
            assert (record.bin, record.tool) == (bin, "soft_suction"), record.outcome_reason
            for name in site.settle().full_bins:
                site.controller.empty_bin(name)


def test_every_tool_of_the_shipped_cell_is_fetched_and_serves_its_bin(changer_planner, changer_cell, tmp_path):
    cell, rng, stage = changer_cell, np.random.default_rng(0), Rehearsal(changer_cell, changer_planner)
    site = Site(cell, tmp_path, executor=Executor(cell, changer_planner, stage, stage))
    for number, route in enumerate(cell.sorting.routes):
        product, _ = random_product(rng, "puffed_food" if route.goods == "polybag" else route.goods, 0.05)
        codes = [Barcode(route.barcode_prefix, "Code128", np.zeros((4, 2)))] * bool(route.barcode_prefix)
        size = Measurement(product.cuboid, (0.004,) * 3, irregular=bool(product.shape))
        record = site.sort(str(number), Inspection(size, codes, Goods(route.goods, 1)))
        assert (record.outcome, record.bin, stage.tool) == ("placed", route.bin, record.tool), record.outcome_reason
        for name in site.settle().full_bins:
            site.controller.empty_bin(name)
    assert set(stage.changes) == set(cell.rack)
    assert all(a != b for a, b in pairwise(stage.changes))


def test_the_srdf_names_only_links_of_both_urdfs(cell, changer_cell):
    for robot in (cell.robot, changer_cell.robot):
        links = {link.get("name") for link in ElementTree.fromstring(robot_urdf(robot)).iterfind("link")}
        named = {value for part in ElementTree.parse(robot.srdf).iter() for key, value in part.items() if "link" in key}
        assert {"base_link", "tcp"} <= named <= links


def test_a_planner_that_is_missing_is_an_error_and_so_is_one_that_has_died(cell, monkeypatch):
    (planner := PlannerProcess("portable", cell, "/")).close()
    with pytest.raises(MotionError, match="has ended"):
        planner.tool_pose(cell.robot.home)
    monkeypatch.setattr("pickcell_nodes.planners.process.find_spec", lambda _: None)
    with pytest.raises(ConfigError, match="ros-jazzy-moveit-py"):
        PlannerProcess("moveit", cell, "/")
