"""What the cell is doing, and what its operator should do."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Mode(StrEnum):
    READY = auto()
    SORTING = auto()
    PAUSED = auto()
    STOPPED = auto()
    FAULT = auto()
    RESETTING = auto()


@dataclass(frozen=True)
class State:
    mode: Mode
    reason: str
    advice: str
    can_take_item: bool
    newest_stamp_ns: int
    """Of the newest capture that this state takes into account."""
    bins: dict[str, int]
    full_bins: list[str]


def advice(mode: Mode, *, no_room: bool, full_bins: list[str], left: str | None) -> str:
    steps = []
    if mode in (Mode.STOPPED, Mode.FAULT):
        steps.append("If the tool holds an item, take hold of it and release it. Clear the table, step out, and reset.")
    elif mode == Mode.RESETTING:
        steps.append("Stay clear: the arm is going home.")
    elif no_room:
        steps.append("Make room on the disk. The cell then goes on by itself.")
    elif mode == Mode.PAUSED:
        steps.append("Resume when you are clear of the arm.")
    if left and mode in (Mode.READY, Mode.PAUSED):
        steps.append(f"Clear the table: the last item was left, because {left}.")
    if full_bins:
        steps.append(f"Pause, empty these bins and confirm each: {', '.join(full_bins)}.")
    return " ".join(steps)
