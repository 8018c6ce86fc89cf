"""The cell as its operator and other programs see it."""

from dataclasses import dataclass
from enum import StrEnum, auto

from pickcell.control.cell_machine import HALTED_STATES, CellState
from pickcell.core.codes import Cause, OutcomeCode

_PAUSE_ADVICE = {
    OutcomeCode.PAUSED: "Resume when you are clear of the arm.",
    OutcomeCode.STORAGE_FAILED: "Make room on the disk, or close what locks the records. The cell then goes on.",
    OutcomeCode.CAMERA_MISCONFIGURED: "Correct the camera's driver, or the rig or cell file.",
    OutcomeCode.GUARD_LOST: "Start the guard node. The cell then goes on.",
    OutcomeCode.INACTIVE: "Activate the pick node.",
    OutcomeCode.SAFEGUARD_STOP: "Step out and close the safeguard. The cell then goes on.",
    OutcomeCode.ARM_NOT_READY: "Start the arm, its driver and its program. The cell then goes on.",
}
_FIRST_STEP = {
    OutcomeCode.PROTECTIVE_STOP: "Find what stopped the arm, and clear the stop on its pendant.",
    OutcomeCode.EMERGENCY_STOP: "When it is safe, release the emergency stop, and start the arm and its program.",
    OutcomeCode.ARM_NOT_READY: "Start the arm, its driver and its program.",
    OutcomeCode.WRONG_MODEL: "Correct the cell file or the pendant's TCP, and start the cell again.",
}
_STOPS = (OutcomeCode.STOPPED, OutcomeCode.SAFEGUARD_STOP, OutcomeCode.PROTECTIVE_STOP, OutcomeCode.EMERGENCY_STOP)


class Mode(StrEnum):
    READY = auto()
    SORTING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FAULT = auto()
    RESETTING = auto()


@dataclass(frozen=True)
class CellStatus:
    mode: Mode
    cause: Cause | None
    """Why it is paused, stopped or in fault."""
    can_take_item: bool
    newest_stamp_ns: int
    """Of the newest capture that this status takes into account."""
    bins: dict[str, int]
    full_bins: list[str]
    last_left: Cause | None

    @property
    def advice(self) -> str:
        steps = []
        if self.mode in (Mode.STOPPED, Mode.FAULT):
            if self.cause and self.cause.code in _FIRST_STEP:
                steps.append(_FIRST_STEP[self.cause.code])
            steps.append("If the tool holds an item, take hold of it and release it.")
            steps.append("Clear the table, step out, and reset.")
        elif self.mode == Mode.RESETTING:
            steps.append("Stay clear: the arm is going home.")
        elif self.cause:
            steps.append((_FIRST_STEP | _PAUSE_ADVICE)[self.cause.code])
        if self.last_left and self.mode in (Mode.READY, Mode.PAUSED):
            steps.append(f"Clear the table: the last item was left, because {self.last_left.text}.")
        if self.full_bins:
            steps.append(f"Pause, empty these bins and confirm each: {', '.join(self.full_bins)}.")
        return " ".join(steps)


def mode_of(state: CellState, halt: Cause | None, *, has_items: bool) -> Mode:
    if state in HALTED_STATES:
        return Mode.STOPPED if halt and halt.code in _STOPS else Mode.FAULT
    if state == CellState.RESETTING:
        return Mode.RESETTING
    if state == CellState.PAUSED:
        return Mode.PAUSED
    return Mode.READY if state == CellState.IDLE and not has_items else Mode.SORTING
