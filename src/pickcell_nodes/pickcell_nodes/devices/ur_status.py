"""Says from the Universal Robots driver's topics why the arm may not move."""

import math
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool, Float64
from ur_dashboard_msgs.msg import RobotMode, SafetyMode

from pickcell.config.cell import Cell
from pickcell.config.devices import Ur
from pickcell.core.codes import Cause, OutcomeCode
from pickcell.devices.debounce import Debouncer
from pickcell_nodes.clocks import clock_of, every
from pickcell_nodes.devices.sampling import SAMPLE_S, sample
from pickcell_nodes.topics import Topic

_PAUSED_S = 0.1
"""The scaling also falls to 0 in a safety stop, whose mode should be heard first."""
_LEAST_SCALING = 0.01
_FULL_SCALING = 0.99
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
    def __init__(self, node: Node, cell: Cell, on_change: Callable[[], None]) -> None:
        self._ur = ur = cell.ur or Ur()
        self.speed_scaling = 1.0
        self._on_change = on_change
        self._clock = clock_of(node)
        self._patience_s = cell.timeouts.feedback_s
        self._scaling_heard_s = -math.inf
        self._stands_still = Debouncer[bool](_PAUSED_S, self._clock)
        self._is_paused = False
        self._told: Cause | None = None
        self._safety_mode: int | None = None
        self._robot_mode: int | None = None
        self._program_runs = False
        # With a depth of one, a short stop could be overwritten before it is read.
        Topic(f"{ur.io}/safety_mode", SafetyMode, latched=True).subscribe(node, self._on_safety_mode)
        Topic(f"{ur.io}/robot_mode", RobotMode, latched=True).subscribe(node, self._on_robot_mode)
        Topic(f"{ur.io}/robot_program_running", Bool, latched=True).subscribe(node, self._on_program)
        sample(node, Float64, ur.speed_scaling, SAMPLE_S, self._on_scaling)
        every(node, _PAUSED_S, self._tell)

    def obstruction(self) -> Cause | None:
        if self._safety_mode in _SAFETY_STOPS:
            return _SAFETY_STOPS[self._safety_mode]
        if self._safety_mode is None:
            return _not_ready(f"{self._ur.io} reports no safety mode")
        if self._safety_mode not in (SafetyMode.NORMAL, SafetyMode.REDUCED):
            return _not_ready(f"the arm is in safety mode {self._safety_mode}")
        if self._robot_mode != RobotMode.RUNNING:
            return _not_ready("the arm is not powered, or its brakes are on")
        if not self._program_runs:
            return _not_ready("the arm's program is not running")
        if self._clock() - self._scaling_heard_s > self._patience_s:
            return _not_ready(f"nothing comes on {self._ur.speed_scaling}: is the driver running?")
        return _not_ready("the arm's program is paused or not running") if self._is_paused else None

    def _tell(self) -> None:
        cause = self.obstruction()
        if cause != self._told:
            self._told = cause
            self._on_change()

    def _on_scaling(self, percent: Float64) -> None:
        """A pause on the pendant shows only here."""
        scaling = percent.data / 100
        self.speed_scaling = 1 if scaling > _FULL_SCALING else float(np.fmax(scaling, _LEAST_SCALING))
        self._is_paused = bool(self._stands_still.settle(scaling == 0))
        self._scaling_heard_s = self._clock()
        self._tell()

    def _on_safety_mode(self, message: SafetyMode) -> None:
        self._safety_mode = message.mode
        self._tell()

    def _on_robot_mode(self, message: RobotMode) -> None:
        self._robot_mode = message.mode
        self._tell()

    def _on_program(self, message: Bool) -> None:
        self._program_runs = message.data
        self._tell()


def _not_ready(text: str) -> Cause:
    return Cause(OutcomeCode.ARM_NOT_READY, text)
