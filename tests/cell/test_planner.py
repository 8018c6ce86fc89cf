from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pickcell.barcodes.decode import Barcode
from pickcell.picking.motion import Block, NoPlanError
from pickcell.picking.picker import Picker
from pickcell.records import Inspection
from pickcell.rendering.products import random_product
from pickcell.sizing.measure import Measurement
from pickcell_nodes.planner import PortablePlanner


class Arm:
    def __init__(self, cell):
        self.at, self.held = np.radians(list(cell.robot.home_deg.values())), False

    def joints(self):
        return self.at

    def execute(self, trajectory):
        np.testing.assert_allclose(trajectory.positions[0], self.at, atol=1e-4)
        assert (np.diff(trajectory.times) > 0).all()
        assert np.abs(np.diff(trajectory.positions, axis=0) / np.diff(trajectory.times)[:, None]).max() < 2.8
        self.at = trajectory.end

    def stop(self):
        pytest.fail("the arm was stopped")


@pytest.fixture
def planner(cell):
    planner = PortablePlanner(cell.robot, Arm(cell))
    planner.set_obstacles(cell.fixtures())
    return planner


def above(x, y, z, yaw=0.0):
    return Block(np.array([x, y, 0]), np.ones(3), yaw).tool_pose(z)


@pytest.mark.parametrize("seed", range(5))
def test_the_urdf_is_a_ur10_by_its_makers_dh_parameters(planner, seed):
    joints, pose = np.random.default_rng(seed).uniform(-3, 3, 6), np.diag([-1.0, -1, 1, 1])
    a, d = (0, -0.612, -0.5723, 0, 0, 0), (0.1273, 0, 0, 0.163941, 0.1157, 0.0922)
    for angle, along, up, twist in zip(joints, a, d, np.radians([90, 0, 0, 90, -90, 0]), strict=True):
        step = np.eye(4)
        step[:3, :3] = Rotation.from_euler("ZX", [angle, twist]).as_matrix()
        step[:3, 3] = along * np.cos(angle), along * np.sin(angle), up
        pose = pose @ step
    tip = (pose @ (0, 0, 0.25, 1))[:3] + np.array([-0.85, 0, 0.15])
    np.testing.assert_allclose(planner.tool_pose(joints)[:3, 3], tip, atol=1e-6)


def test_a_straight_move_is_straight(planner):
    start = planner.plan(planner.joints(), above(0.05, 0.1, 0.4, 1.0)).end
    path = np.array([planner.tool_pose(q) for q in planner.straight(start, above(0.05, 0.1, 0.05, 1.0)).positions])
    assert np.abs(path[:, :2, 3] - (0.05, 0.1)).max() < 0.001
    np.testing.assert_allclose(path[-1], above(0.05, 0.1, 0.05, 1.0), atol=0.001)


def test_the_arm_goes_around_an_obstacle(planner, cell):
    start, goal = (planner.plan(planner.joints(), above(0, y, 0.1)).end for y in (-0.4, 0.4))
    wall = Block(np.array([0.1, 0, 0.15]), np.array([0.7, 0.05, 0.3]))
    planner.set_obstacles(cell.fixtures() | {"wall": wall})
    assert planner.collides((start + goal) / 2)
    for joints in planner.plan_joints(start, goal).positions:
        assert (np.abs(planner.tool_pose(joints)[:3, 3] - wall.centre) > wall.size / 2).any()
        assert not planner.collides(joints)


def test_an_attached_item_collides_until_it_is_released(planner):
    start = planner.plan(planner.joints(), above(0, 0, 0.4)).end
    planner.carry([Block(np.array([0, 0, 0.105]), np.full(3, 0.2))])
    planner.straight(start, above(0, 0, 0.21))
    with pytest.raises(NoPlanError):
        planner.straight(start, above(0, 0, 0.2))
    planner.carry([])
    planner.straight(start, above(0, 0, 0.01))


@pytest.mark.parametrize("pose", [above(2, 0, 0.3), above(0, 0, -0.05)])
def test_a_goal_out_of_reach_or_inside_the_table_has_no_plan(planner, pose):
    with pytest.raises(NoPlanError):
        planner.plan(planner.joints(), pose)


@pytest.mark.parametrize("seed", range(2))
def test_every_bin_of_the_suction_cell_can_be_served(planner, cell, inspected, seed):
    rng, held = np.random.default_rng(seed), []
    tool = SimpleNamespace(grip=lambda: not held.append(1), open=held.pop, holding=lambda: bool(held), spread=float)
    picker = Picker(cell, planner, tool)
    kinds = {
        "north": ("carton", "PK1"),
        "south": ("carton", "PK2"),
        "snacks": ("puffed_food", "1"),
        "reject": ("carton", "1"),
    }
    for bin, (goods, text) in list(kinds.items()) * 3:
        size, pose = rng.uniform((0.17, 0.12, 0.06), (0.34, 0.25, 0.22)), rng.uniform(-1, 1, 3) * (0.05, 0.05, 1.57)
        fate = picker.sort(inspected(goods, [text], size, pose))
        assert fate.bin == bin, fate.reason


def test_every_tool_of_the_shipped_cell_is_fetched_and_serves_its_bin(changer_cell):
    cell, rng, state = changer_cell, np.random.default_rng(0), SimpleNamespace(held=False, tool=None, changes=[])
    planner = PortablePlanner(cell.robot, Arm(cell))

    def couple(tool):
        slot = cell.rack[tool or state.tool]
        np.testing.assert_allclose(1000 * planner.tool_pose(planner.joints())[:3, 3], slot.xyz_mm, atol=0.5)
        state.tool, state.changes = tool, state.changes + [tool] * bool(tool)
        return True

    def grip(held):
        state.held = held
        return True

    io = SimpleNamespace(grip=lambda: grip(True), open=lambda: grip(False), holding=lambda: state.held)
    io.mounted, io.couple, io.spread = lambda: state.tool, couple, float
    picker = Picker(cell, planner, io)
    for route in cell.sorting.routes:
        product, _ = random_product(rng, route.goods, 0.05)
        codes = [Barcode(route.barcode_prefix, "Code128", np.zeros((4, 2)))] * bool(route.barcode_prefix)
        size = Measurement(product.cuboid, (0.004,) * 3, irregular=bool(product.shape))
        item = Inspection("", size, codes, cell.sorting.goods(route.goods, 1, codes, size, cell.rack))
        fate = picker.sort(item)
        assert (fate.outcome, fate.bin, state.tool) == ("placed", route.bin, item.goods.tool), fate.reason
        for name in picker.bins.full.copy():
            picker.bins.empty(name)
    assert set(state.changes) == set(cell.rack)
    assert all(a != b for a, b in pairwise(state.changes))
