"""A gripper and a changer on the I/O of the stock Universal Robots driver."""

import numpy as np
from rclpy.node import Node
from ur_msgs.msg import IOStates
from ur_msgs.srv import SetIO

from pickcell.config.cell import Cell
from pickcell.config.devices import Ur, UrChanger
from pickcell.core.clock import wait_for
from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import MotionError
from pickcell.devices.debounce import Debouncer
from pickcell_nodes.devices.gripper import GRIP, NAME, ReportingGripper
from pickcell_nodes.devices.sampling import SAMPLE_S, sample
from pickcell_nodes.services import call


class UrGripper(ReportingGripper):
    """The changer unlocks while its output is on, so it keeps its tool when the power fails."""

    def __init__(self, node: Node, cell: Cell) -> None:
        super().__init__(node, cell)
        self._ur = cell.ur or Ur()
        self._cell = cell
        self._loose = False
        self._outputs: set[int] = set()
        self._holding = Debouncer[bool](self._ur.debounce_ms / 1000, self._clock)
        self._changer = Debouncer[frozenset[int]](self._ur.debounce_ms / 1000, self._clock)
        self._client = node.create_client(SetIO, f"{self._ur.io}/set_io")
        sample(node, IOStates, self._ur.io_states, SAMPLE_S, self._on_states)

    def mounted(self) -> str | None:
        name = super().mounted()
        if not name and self._loose:
            raise MotionError("a tool is at the changer, which should be locked and is not", OutcomeCode.TOOL_FAILED)
        return name

    def _set_grip(self, closed: bool) -> None:
        self._switch(self._ur.grip_output, closed)

    def _set_lock(self, locked: bool) -> None:
        if self._ur.changer:
            self._switch(self._ur.changer.unlock_output, not locked)

    def _set_opening(self, opening: float) -> None:
        """As a share of the tool's range."""
        tool = self._cell.sorting.catalogue.get(self._cell.robot.tool or self.last_mounted() or "")
        if tool and tool.jaw_mm and self._ur.opening_output is not None:
            share = np.interp(1000 * opening, tool.opening_mm, (0, 1))
            self._set(SetIO.Request.FUN_SET_ANALOG_OUT, self._ur.opening_output, share)

    def _switch(self, pin: int | None, on: bool) -> None:
        """The driver reports success also when it has given up waiting, so the output is read back."""
        self._set(SetIO.Request.FUN_SET_DIGITAL_OUT, pin, on)

        def has_switched() -> bool:
            return self._stopped or (pin in self._outputs) == on

        with self._changed:
            if not wait_for(self._changed, has_switched, self._timeouts.grip_s, self._clock):
                raise MotionError(f"output {pin} did not switch {'on' if on else 'off'}", OutcomeCode.TOOL_FAILED)

    def _set(self, function: int, pin: int | None, state: float) -> None:
        reply = call(self._client, SetIO.Request(fun=function, pin=pin, state=float(state)), self._timeouts.grip_s)
        if reply is None:
            raise MotionError(f"{self._ur.io} does not answer", OutcomeCode.TOOL_FAILED)
        if not reply.success:
            raise MotionError(f"{self._ur.io} did not set output {pin}", OutcomeCode.TOOL_FAILED)

    def _on_states(self, states: IOStates) -> None:
        inputs = {signal.pin for signal in states.digital_in_states if signal.state}
        with self._changed:
            self._outputs = {signal.pin for signal in states.digital_out_states if signal.state}
            self._changed.notify_all()
        holding = self._holding.settle(self._ur.holding_input in inputs)
        if holding is not None:
            self._hear(GRIP, holding)
        if changer := self._ur.changer:
            # As one word, so that a tool's number is never read while only some of its bits have made contact.
            pins = self._changer.settle(frozenset(inputs & {changer.locked_input, *changer.id_inputs}))
            if pins is not None:
                self._hear_changer(changer, pins)

    def _hear_changer(self, changer: UrChanger, inputs: frozenset[int]) -> None:
        """`inputs` are the pins that are on."""
        number = sum(2**bit for bit, pin in enumerate(changer.id_inputs) if pin in inputs)
        locked = number > 0 and changer.locked_input in inputs
        self._loose = number > 0 and not locked and changer.unlock_output not in self._outputs
        names = {known: name for name, known in changer.ids.items()}
        self._hear(NAME, names.get(number, f"tool number {number}") if locked else "")
