"""The hardware path, with the real control_msgs and ur_msgs, against a driver that follows the UR driver's source."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from pickcell.config.cell import load_cell
from pickcell.manipulation.executor import Executor
from pickcell_nodes import convert
from pickcell_nodes.planners.portable import PortablePlanner
from pickcell_nodes.spinning import spinning
from tests.support.controlled import Site
from tests.support.stand import FaultyRobot, write_cell

Follow = pytest.importorskip("control_msgs.action").FollowJointTrajectory
ur_messages, ur_services = pytest.importorskip("ur_msgs.msg"), pytest.importorskip("ur_msgs.srv")


class Driver(FaultyRobot):
    """Checks goals as joint_trajectory_controller does, lets a new one preempt the old, and has 18 pins each way."""

    def connect(self):
        node = self._node
        self.active, self.aborts, self.analog, self.outputs, self._running = True, False, [], {}, None
        self._io = node.create_publisher(ur_messages.IOStates, "io_and_status_controller/io_states", 1)
        node.create_service(ur_services.SetIO, "io_and_status_controller/set_io", self._set_io)
        name = "scaled_joint_trajectory_controller/follow_joint_trajectory"
        self._server = ActionServer(
            node, Follow, name, self._execute, goal_callback=self._check, cancel_callback=self._hold
        )

    def _check(self, goal):
        times, _, velocities = convert.samples_of(goal.trajectory, self.names)
        valid = all(a < b for a, b in pairwise(times)) and np.abs(velocities[-1]).max() < np.finfo("f4").eps
        return GoalResponse.ACCEPT if self.active and valid else GoalResponse.REJECT

    def _hold(self, _):
        self.robot.jog(self.robot.joints()[0])
        return CancelResponse.ACCEPT

    async def _execute(self, goal):
        self._end(Follow.Result.INVALID_GOAL)
        self._running = ended = Future()
        self.follow(goal.request.trajectory)
        code = await ended
        (goal.canceled if goal.is_cancel_requested else goal.abort if code else goal.succeed)()
        return Follow.Result(error_code=code, error_string="Aborted due to path tolerance violation" * bool(code))

    def _end(self, code):
        if running := self._running:
            self._running = None
            running.set_result(code)

    def _set_io(self, request, response):
        response.success = self.active
        if self.active and request.fun == request.FUN_SET_ANALOG_OUT:
            self.analog.append(request.state)
        elif self.active:
            self.outputs[request.pin] = bool(request.state)
            self.set_grip(bool(request.state)) if request.pin == 16 else self.set_lock(not request.state)
        return response

    def report_tool(self):
        move = self.robot._move
        if self.aborts or time.monotonic() > move.started_s + move.times[-1]:
            self._end(Follow.Result.PATH_TOLERANCE_VIOLATED if self.aborts else Follow.Result.SUCCESSFUL)
        number = self.robot._cell.ur.changer.ids.get(self.robot.tool, 0)
        high = {17: self.robot.holding, 0: not self.outputs.get(1)} | {4 + bit: number >> bit & 1 for bit in range(4)}
        inputs = [ur_messages.Digital(pin=pin, state=bool(high.get(pin))) for pin in range(18)]
        self._io.publish(ur_messages.IOStates(digital_in_states=inputs))


@pytest.fixture
def wired(node, changer_cell, tmp_path, inspected, wait_until):
    from pickcell_nodes.devices.ur_arm import UrArm
    from pickcell_nodes.devices.ur_gripper import UrGripper

    ids = {name: number for number, name in enumerate(changer_cell.rack, 1)}
    changer = {"unlock_output": 1, "locked_input": 0, "id_inputs": [4, 5, 6, 7], "ids": ids}
    ur = {"grip_output": 16, "holding_input": 17, "opening_output": 0, "changer": changer}
    cell = load_cell(write_cell(tmp_path, "cell.yaml", ur=ur))
    driver = Driver(node, cell)
    ours = Node("arm", namespace=node.get_namespace(), context=node.context)
    arm = UrArm(ours, cell)
    gripper = UrGripper(ours, cell)
    site = Site(cell, tmp_path, executor=Executor(cell, PortablePlanner(cell), arm, gripper))

    def sort(goods="carton"):
        driver.robot.item_on_table = True
        return site.sort(goods, inspected(goods, ["PK1"], (0.2, 0.12, 0.1)))

    with spinning(ours):
        wait_until(lambda: arm._client.server_is_ready() and gripper._client.service_is_ready())
        yield SimpleNamespace(driver=driver, robot=driver.robot, site=site, sort=sort, other=UrArm(ours, cell))


def test_items_are_sorted_with_a_change_of_tool(wired):
    robot = wired.robot
    assert (wired.sort().bin, robot.dropped_into, robot.tool) == ("north", "north", "telescopic_splint")
    assert max(wired.driver.analog) == pytest.approx((120 + 2 + 12 - 80) / (340 - 80), abs=0.005)
    assert (wired.sort("puffed_food").bin, robot.dropped_into, robot.tool) == ("food", "food", "soft_suction")
    assert wired.driver.outputs == {1: False, 16: False}


@pytest.mark.parametrize(
    ("fault", "cause"), [({"active": False}, "did not set output"), ({"aborts": True}, "path tolerance violation")]
)
def test_what_the_driver_refuses_halts_the_cell_with_its_cause(wired, fault, cause):
    vars(wired.driver).update(fault)
    assert (wired.sort().outcome, wired.robot.item_on_table) == ("left", True)
    assert cause in wired.site.settle().cause.text


@pytest.mark.parametrize("by", ["pick", "the guard"])
def test_a_stop_cancels_the_move_and_keeps_the_grip(wired, wait_until, by):
    robot = wired.robot
    robot.tool = "telescopic_splint"
    robot.speedup = 1
    with ThreadPoolExecutor() as pool:
        record = pool.submit(wired.sort)
        wait_until(lambda: robot.holding and np.abs(robot.joints()[1]).max() > 0.5)
        wired.site.stop() if by == "pick" else wired.other.brake()
    wait_until(lambda: not robot.joints()[1].any())
    assert np.abs(robot.joints()[0] - wired.driver.trajectories[-1].points[-1].positions).max() > 0.2
    assert (record.result().outcome, robot.holding) == ("fault", True)
