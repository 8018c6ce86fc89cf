"""Checks at start-up that the arm can reach every bin and tool slot."""

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.errors import ConfigError, NoPlanError
from pickcell.manipulation.planner import Planner

_ABOVE_BIN_M = 0.15
_ABOVE_SLOT_M = 0.07
_TURNS_RAD = (0, np.pi)
_MIN_DOWNWARD_COSINE = 0.7
"""At home, the tool points down to within about 45°."""


def check_reach(cell: Cell, planner: Planner) -> None:
    home = cell.robot.home
    planner.set_obstacles(cell.fixtures())
    downward_cosine = -planner.tool_pose(home)[2, 2]
    if downward_cosine < _MIN_DOWNWARD_COSINE:
        raise ConfigError(f"{cell.path}: robot.home_deg: the tool must point down there")
    if contacts := planner.contacts(home):
        within = f"within robot.clearance_mm ({cell.robot.clearance_mm:g})"
        raise ConfigError(f"{cell.path}: robot.home_deg: these touch, or are {within}: {', '.join(contacts)}")
    goals = {f"bins.{name}": (bin.block, bin.block.top + _ABOVE_BIN_M) for name, bin in cell.bins.items()}
    goals |= {f"rack.{name}": (slot.seat, slot.seat.top + _ABOVE_SLOT_M) for name, slot in cell.rack.items()}
    for key, (block, z) in goals.items():
        turns = (0,) if key.startswith("rack") else _TURNS_RAD
        try:
            planner.plan(home, *(block.tool_pose(z, turn) for turn in turns))
        except NoPlanError as error:
            raise ConfigError(f"{cell.path}: {key} is out of reach: {error}") from None
