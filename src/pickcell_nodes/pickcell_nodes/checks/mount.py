"""Checks the URDF's mount against the points that the tool has touched on the table."""

import numpy as np

from pickcell.calibration.robot import locate_robot
from pickcell.config.robot import Robot
from pickcell.core.errors import ConfigError
from pickcell_nodes.kinematics import BASE_FRAME, Kinematics, pose_difference, pose_from
from pickcell_nodes.robot import robot_urdf

_SAME_PLACE_M = 0.003
_SAME_TURN_RAD = 0.003
"""Which is 3 mm at a metre's reach."""


def check_mount(robot: Robot) -> None:
    if not robot.touches:
        return
    mount, _ = locate_robot(robot.touches)
    described = Kinematics(robot_urdf(robot)).pose(robot.home, BASE_FRAME)
    distance, angle = pose_difference(described, pose_from(mount["xyz"], mount["rpy"]))
    if distance > _SAME_PLACE_M or angle > _SAME_TURN_RAD:
        raise ConfigError(
            f"{robot.urdf}: {BASE_FRAME} is {1000 * distance:.0f} mm and {np.degrees(angle):.1f}° from where "
            f"{robot.touches} puts it: at xyz {mount['xyz']} and rpy {mount['rpy']}"
        )
