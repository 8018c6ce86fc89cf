"""Checks at start-up that the arm can reach every bin and tool slot."""

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.errors import ConfigError, NoPlanError
from pickcell.manipulation.planner import Planner

_ABOVE_BIN_M = 0.15
_MIN_DOWNWARD_COSINE = 0.7
"""At home, the tool points down to within about 45°."""


def check_reach(cell: Cell, planner: Planner) -> None:
    home = cell.robot.home
    planner.set_obstacles(cell.fixtures())
    downward_cosine = -planner.tool_pose(home)[2, 2]
    if downward_cosine < _MIN_DOWNWARD_COSINE or not planner.is_free(np.array([home, home])):
        raise ConfigError(f"{cell.path}: robot.home_deg: the tool must point down there, and the arm touch nothing")
    goals = {f"bins.{name}": bin.block.tool_pose(bin.block.top + _ABOVE_BIN_M) for name, bin in cell.bins.items()}
    goals |= {f"rack.{name}": slot.seat.tool_pose(slot.seat.top) for name, slot in cell.rack.items()}
    for key, pose in goals.items():
        try:
            planner.plan(home, pose)
        except NoPlanError as error:
            raise ConfigError(f"{cell.path}: {key} is out of reach: {error}") from None
