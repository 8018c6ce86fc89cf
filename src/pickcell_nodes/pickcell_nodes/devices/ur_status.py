"""Says from the Universal Robots driver's latched topics why the arm may not move."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Bool
from ur_dashboard_msgs.msg import RobotMode, SafetyMode

from pickcell.core.codes import Cause, OutcomeCode
from pickcell_nodes.topics import Topic

_SAFEGUARD = Cause(OutcomeCode.SAFEGUARD_STOP, "the arm is in a safeguard stop")
_EMERGENCY = Cause(OutcomeCode.EMERGENCY_STOP, "an emergency stop is pressed")
_SAFETY_FAULT = Cause(OutcomeCode.PROTECTIVE_STOP, "the arm's safety system reports a violation or a fault")
_SAFETY_STOPS = {
    SafetyMode.SAFEGUARD_STOP: _SAFEGUARD,
    SafetyMode.AUTOMATIC_MODE_SAFEGUARD_STOP: _SAFEGUARD,
    SafetyMode.SYSTEM_THREE_POSITION_ENABLING_STOP: _SAFEGUARD,
    SafetyMode.PROTECTIVE_STOP: Cause(OutcomeCode.PROTECTIVE_STOP, "the arm is in a protective stop"),
    SafetyMode.SYSTEM_EMERGENCY_STOP: _EMERGENCY,
    SafetyMode.ROBOT_EMERGENCY_STOP: _EMERGENCY,
    SafetyMode.VIOLATION: _SAFETY_FAULT,
    SafetyMode.FAULT: _SAFETY_FAULT,
}


class UrStatus:
    def __init__(self, node: Node, io: str, on_change: Callable[[], None]) -> None:
        self._io = io
        self._on_change = on_change
        self._safety_mode: int | None = None
        self._robot_mode: int | None = None
        self._program_runs = False
        # With a depth of one, a short stop could be overwritten before it is read.
        Topic(f"{io}/safety_mode", SafetyMode, latched=True).subscribe(node, self._on_safety_mode)
        Topic(f"{io}/robot_mode", RobotMode, latched=True).subscribe(node, self._on_robot_mode)
        Topic(f"{io}/robot_program_running", Bool, latched=True).subscribe(node, self._on_program)

    def obstruction(self) -> Cause | None:
        if self._safety_mode in _SAFETY_STOPS:
            return _SAFETY_STOPS[self._safety_mode]
        if self._safety_mode is None:
            return _not_ready(f"{self._io} reports no safety mode")
        if self._safety_mode not in (SafetyMode.NORMAL, SafetyMode.REDUCED):
            return _not_ready(f"the arm is in safety mode {self._safety_mode}")
        if self._robot_mode != RobotMode.RUNNING:
            return _not_ready("the arm is not powered, or its brakes are on")
        return None if self._program_runs else _not_ready("the arm's program is not running")

    def _on_safety_mode(self, message: SafetyMode) -> None:
        self._safety_mode = message.mode
        self._on_change()

    def _on_robot_mode(self, message: RobotMode) -> None:
        self._robot_mode = message.mode
        self._on_change()

    def _on_program(self, message: Bool) -> None:
        self._program_runs = message.data
        self._on_change()


def _not_ready(text: str) -> Cause:
    return Cause(OutcomeCode.ARM_NOT_READY, text)
