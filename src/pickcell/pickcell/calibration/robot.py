"""Finds the robot on the table, from points that its tool has touched."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import scipy
from pydantic import BeforeValidator, Field

from pickcell.config.yaml_files import Section, Vector, read_yaml
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json

_LARGEST_MISS_MM = 3
_LEAST_SPREAD_MM = 30
_LOWEST_CEILING_MM = 500
_TO_BASE_LINK = {"base": (-1, -1, 1), "base_link": (1, 1, 1)}
"""A UR's pendant and driver report in `base`, which ur_description defines as `base_link` turned by π about z."""


class _Touch(Section):
    table_mm: Vector
    robot_mm: Vector


class _Touches(Section):
    robot_frame: Annotated[Literal["base", "base_link"], BeforeValidator(lambda text: str(text).lower())] = "base"
    points: list[_Touch] = Field(min_length=3)


def locate_robot(path: Path) -> list[Json]:
    """The robot's `base_link` in the table frame, and the table in that link's, in a URDF's metres and radians."""
    file = read_yaml(path, _Touches)
    table, robot = np.array([(touch.table_mm, touch.robot_mm) for touch in file.points]).swapaxes(0, 1)
    robot = robot * _TO_BASE_LINK[file.robot_frame]
    for key, points in (("table_mm", table), ("robot_mm", robot)):
        if np.abs(points).max() > 100_000:
            raise ConfigError(f"{path}: a point of {key} is over 100 m away")
        if np.linalg.eigvalsh(np.cov(points.T))[1] < _LEAST_SPREAD_MM**2:
            raise ConfigError(f"{path}: the points of {key} lie close to one line, or are not in millimetres")
    turn = scipy.spatial.transform.Rotation.align_vectors(table - table.mean(axis=0), robot - robot.mean(axis=0))[0]
    shift = table.mean(axis=0) - turn.apply(robot.mean(axis=0))
    misses = np.linalg.norm(turn.apply(robot) + shift - table, axis=1)
    if misses.max() > _LARGEST_MISS_MM:
        raise ConfigError(
            f"{path}: point {misses.argmax() + 1} is {misses.max():.1f} mm from where the others put it: "
            "check the order of the points, the tool's tip and the size of the board's squares"
        )
    # Mirrored points on a plane fit perfectly, with the robot upside down.
    if turn.as_matrix()[2, 2] < -0.5 and shift[2] < _LOWEST_CEILING_MM:
        raise ConfigError(f"{path}: these points put the robot upside down at the table: their order is reversed")
    poses = (("table", "robot", turn, shift), ("robot", "table", turn.inv(), -turn.inv().apply(shift)))
    return [
        {
            "parent": parent,
            "child": child,
            "xyz": (position / 1000).round(5).tolist(),
            "rpy": rotation.as_euler("xyz").round(6).tolist(),
            "worst_miss_mm": round(float(misses.max()), 2),
            "robot_frame": file.robot_frame,
        }
        for parent, child, rotation, position in poses
    ]
