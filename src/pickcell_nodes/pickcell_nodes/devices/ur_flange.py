"""Relates the cell's URDF to what a UR's controller knows: the pose of its flange, and the payload on it."""

from collections.abc import Sequence

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.arrays import Array
from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import ConfigError, MotionError
from pickcell.devices.arm import Load
from pickcell_nodes.kinematics import BASE_FRAME, FLANGE_FRAME, TOOL_FRAME, Kinematics, pose_difference
from pickcell_nodes.robot import robot_urdf

_BASE_FROM_BASE_LINK = np.diag([-1.0, -1, 1, 1])
"""A UR reports in `base`, which is `base_link` turned by π."""
_SAME_PLACE_M = 0.005
_SAME_TURN_RAD = np.radians(1)
"""A model that is further off than these two would miss its items."""


class Flange:
    def __init__(self, cell: Cell) -> None:
        self._kinematics = kinematics = Kinematics(robot_urdf(cell.robot))
        if not {BASE_FRAME, FLANGE_FRAME} <= set(kinematics.links):
            raise ConfigError(f"{cell.robot.urdf}: a UR needs the links {BASE_FRAME} and {FLANGE_FRAME}")
        self._model = cell.robot.ur_type or f"arm of {cell.robot.urdf.name}"
        self._flange_from_tool = kinematics.pose(cell.robot.home, TOOL_FRAME, FLANGE_FRAME)
        self._own = kinematics.masses_beyond(FLANGE_FRAME)
        unweighed = [f"mass_g of {name}" for name in cell.rack if not cell.sorting.catalogue[name].mass_g]
        if not self._own:
            unweighed.append(f"a mass beyond {FLANGE_FRAME} in the URDF")
        self.unknown_mass = ", ".join(unweighed)
        """What is missing to compute the payload."""

    def check_pose(self, joints: Array, reported: Array) -> float:
        """The pendant's TCP may be the flange or our tool frame. Returns the distance from the one that it is."""
        flange = _BASE_FROM_BASE_LINK @ self._kinematics.pose(joints, FLANGE_FRAME, BASE_FRAME)
        distance, angle = min(pose_difference(ours, reported) for ours in (flange, flange @ self._flange_from_tool))
        if distance > _SAME_PLACE_M or angle > _SAME_TURN_RAD:
            raise MotionError(
                f"the arm reports a pose {1000 * distance:.0f} mm and {np.degrees(angle):.1f}° from that of the "
                f"{self._model}: check robot.ur_type, robot.calibration, and that the pendant's TCP is zero or our tcp",
                OutcomeCode.WRONG_MODEL,
            )
        return distance

    def payload(self, loads: Sequence[Load]) -> tuple[float, list[float]]:
        """The mass of all that the flange carries, and its centre in the flange's frame."""
        carried = [(load.mass_kg, (self._flange_from_tool @ (0, 0, load.depth_m, 1))[:3]) for load in loads]
        masses, centres = zip(*self._own, *carried, strict=True)
        return float(sum(masses)), np.average(centres, axis=0, weights=masses).tolist()
