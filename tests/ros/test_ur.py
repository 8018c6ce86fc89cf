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
from pickcell_nodes.client import spinning
from pickcell_nodes.planners.portable import PortablePlanner
from tests.support.stand import FakeRobot, write_cell

Follow = pytest.importorskip("control_msgs.action").FollowJointTrajectory
ur_messages, ur_services = pytest.importorskip("ur_msgs.msg"), pytest.importorskip("ur_msgs.srv")
NOBODY = SimpleNamespace(starting=id, cleared=int, released=id)


class Driver(FakeRobot):
    """Checks goals as joint_trajectory_controller does, lets a new one preempt the old, and has 18 pins each way."""

    def _connect(self, node):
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
        self.jog(self.at)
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

    def _report_tool(self):
        if self.aborts or time.monotonic() > self._move[0] + self._move[1][-1]:
            self._end(Follow.Result.PATH_TOLERANCE_VIOLATED if self.aborts else Follow.Result.SUCCESSFUL)
        number = self._cell.ur.changer.ids.get(self.tool, 0)
        high = {17: self.holding, 0: not self.outputs.get(1)} | {4 + bit: number >> bit & 1 for bit in range(4)}
        inputs = [ur_messages.Digital(pin=pin, state=bool(high.get(pin))) for pin in range(18)]
        self._io.publish(ur_messages.IOStates(digital_in_states=inputs))


@pytest.fixture
def wired(node, changer_cell, tmp_path, inspected, wait_until):
    from pickcell_nodes.hardware.ur import UrController, UrTool

    ids = {name: number for number, name in enumerate(changer_cell.rack, 1)}
    changer = {"unlock_output": 1, "locked_input": 0, "id_inputs": [4, 5, 6, 7], "ids": ids}
    ur = {"grip_output": 16, "holding_input": 17, "opening_output": 0, "changer": changer}
    cell = load_cell(write_cell(tmp_path, "cell.yaml", ur=ur))
    driver, ours = Driver(node, cell), Node("arm", namespace=node.get_namespace(), context=node.context)
    arm, tool = UrController(ours, cell, cell.ur), UrTool(ours, cell, cell.ur)
    picker = Executor(cell, PortablePlanner(cell), arm, tool)

    def sort(goods="carton"):
        (item := inspected(goods, ["PK1"], (0.2, 0.12, 0.1))).settle(cell.sorting, cell.rack)
        driver.item = "table"
        return picker.sort(item, NOBODY)

    with spinning(ours):
        wait_until(lambda: arm._client.server_is_ready() and tool._client.service_is_ready())
        yield driver, picker, sort


def test_items_are_sorted_with_a_change_of_tool(wired):
    driver, _, sort = wired
    assert (sort().bin, driver.item, driver.tool) == ("north", "north", "telescopic_splint")
    assert max(driver.analog) == pytest.approx((120 + 2 + 12 - 80) / (340 - 80), abs=0.005)
    assert (sort("puffed_food").bin, driver.item, driver.tool) == ("food", "food", "soft_suction")
    assert driver.outputs == {1: False, 16: False}


@pytest.mark.parametrize(
    ("fault", "cause"), [({"active": False}, "did not set output"), ({"aborts": True}, "path tolerance violation")]
)
def test_what_the_driver_refuses_halts_the_cell_with_its_cause(wired, fault, cause):
    driver, picker, sort = wired
    vars(driver).update(fault)
    assert (sort().outcome, driver.item) == ("left", "table")
    assert cause in picker.fault


def test_a_stop_cancels_the_move_and_keeps_the_grip(wired, wait_until):
    driver, picker, sort = wired
    driver.tool, driver.real_time = "telescopic_splint", True
    with ThreadPoolExecutor() as pool:
        fate = pool.submit(sort)
        wait_until(lambda: driver.holding and np.abs(driver.speed).max() > 0.5)
        picker.halt("stop")
    wait_until(lambda: not driver.speed.any())
    assert np.abs(driver.at - driver.trajectories[-1].points[-1].positions).max() > 0.2
    assert (fate.result().outcome, driver.holding, driver.item) == ("fault", True, "tool")
