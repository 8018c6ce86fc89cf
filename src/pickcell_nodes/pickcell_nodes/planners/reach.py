"""Checks at the start that the arm can serve the cell."""

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.errors import ConfigError, NoPlanError
from pickcell.manipulation.planner import Planner

_ABOVE_M = 0.15


def check_reach(cell: Cell, planner: Planner) -> None:
    home = cell.robot.home
    planner.set_obstacles(cell.fixtures())
    if planner.tool_pose(home)[2, 2] > -0.7 or not planner.is_free(np.array([home, home])):
        raise ConfigError(f"{cell.path}: robot.home_deg: the tool must point down there, and the arm touch nothing")
    goals = {f"bins.{name}": (bin.block, bin.block.top + _ABOVE_M) for name, bin in cell.bins.items()}
    goals |= {f"rack.{name}": (slot.seat, slot.seat.top) for name, slot in cell.rack.items()}
    for key, (block, z) in goals.items():
        try:
            planner.plan(home, block.tool_pose(z))
        except NoPlanError as error:
            raise ConfigError(f"{cell.path}: {key} is out of reach: {error}") from None
