"""Checks what the Universal Robots driver reports: the safety mode, the pose, the payload's service and the I/O."""

import time
from collections.abc import Iterator

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from ur_msgs.msg import IOStates
from ur_msgs.srv import SetIO, SetPayload

from pickcell.config.cell import Cell
from pickcell.config.devices import Ur
from pickcell.core.errors import MotionError
from pickcell.core.finding import Finding
from pickcell_nodes import convert
from pickcell_nodes.checks.listening import listen
from pickcell_nodes.devices.joint_feed import JointFeed
from pickcell_nodes.devices.ur_flange import Flange
from pickcell_nodes.devices.ur_status import UrStatus


def check_ur(node: Node, cell: Cell) -> Iterator[Finding]:
    ur = cell.ur or Ur()
    status = UrStatus(node, cell, lambda: None)
    set_io = node.create_client(SetIO, f"{ur.io}/set_io")
    set_payload = node.create_client(SetPayload, f"{ur.io}/set_payload")
    heard = listen(node, {ur.joint_states: JointState, ur.tcp_pose: PoseStamped, ur.io_states: IOStates})
    if cell.device("arm").type == "ur":
        cause = status.obstruction()
        yield Finding("safety", not cause, cause.text if cause else "there is no stop, and the program runs")
        flange = Flange(cell)
        yield _model(cell, flange, heard[ur.joint_states], heard[ur.tcp_pose])
        if not ur.set_payload:
            yield Finding("payload", True, "it is left to the pendant")
        elif flange.unknown_mass:
            yield Finding("payload", False, f"it cannot be set without {flange.unknown_mass}")
        else:
            is_served = set_payload.service_is_ready()
            yield Finding("payload", is_served, "it can be set" if is_served else f"{ur.io} has no set_payload")
    if cell.device("gripper").type == "ur":
        if heard[ur.io_states] and set_io.service_is_ready():
            yield Finding("I/O", True, _pins(ur, heard[ur.io_states][-1]))
        else:
            yield Finding("I/O", False, f"{ur.io} lacks io_states or set_io")


def _model(cell: Cell, flange: Flange, states: list[JointState], poses: list[PoseStamped]) -> Finding:
    if not states or not poses:
        return Finding("model", False, f"it needs the joint states and {(cell.ur or Ur()).tcp_pose}")
    feed = JointFeed(list(cell.robot.home_deg), time.monotonic)
    feed.hear(states[-1])
    if feed.newest.is_moving:
        return Finding("model", False, "it can be checked only while the arm is at rest")
    try:
        distance = flange.check_pose(feed.newest.positions, convert.pose_of(poses[-1].pose))
    except MotionError as error:
        return Finding("model", False, str(error))
    return Finding("model", True, f"the arm reports a pose {1000 * distance:.1f} mm from ours")


def _pins(ur: Ur, states: IOStates) -> str:
    inputs = {signal.pin: signal.state for signal in states.digital_in_states}
    outputs = {signal.pin: signal.state for signal in states.digital_out_states}
    levels = {"grip_output": outputs.get(ur.grip_output), "holding_input": inputs.get(ur.holding_input)}
    if changer := ur.changer:
        levels["unlock_output"] = outputs.get(changer.unlock_output)
        levels["locked_input"] = inputs.get(changer.locked_input)
        levels |= {f"id input {pin}": inputs.get(pin) for pin in changer.id_inputs}
    return ", ".join(f"{name} is {'on' if level else 'off'}" for name, level in levels.items())
