"""Finds the robot on the table, from points that its tool has touched."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import scipy
from pydantic import BeforeValidator, Field

from pickcell.config.yaml_files import Section, Vector, read_yaml
from pickcell.core.arrays import Array
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json

_MAX_RESIDUAL_MM = 3
_MAX_DISTANCE_M = 100
_MIN_SPREAD_MM = 30
"""The points' standard deviation across the line that fits them best."""
_UPSIDE_DOWN_COSINE = -0.5
"""Between the robot's z axis and the table's."""
_MIN_CEILING_MOUNT_MM = 500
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
    table = np.array([touch.table_mm for touch in file.points])
    robot = np.array([touch.robot_mm for touch in file.points]) * _TO_BASE_LINK[file.robot_frame]
    _check_points(path, "table_mm", table)
    _check_points(path, "robot_mm", robot)

    # The rigid transform from the robot's frame to the table's, by the Kabsch algorithm.
    table_centroid = table.mean(axis=0)
    robot_centroid = robot.mean(axis=0)
    rotation, _ = scipy.spatial.transform.Rotation.align_vectors(table - table_centroid, robot - robot_centroid)
    translation = table_centroid - rotation.apply(robot_centroid)
    residuals = np.linalg.norm(rotation.apply(robot) + translation - table, axis=1)
    if residuals.max() > _MAX_RESIDUAL_MM:
        raise ConfigError(
            f"{path}: point {residuals.argmax() + 1} is {residuals.max():.1f} mm from where the others put it: "
            "check the order of the points, the tool's tip and the size of the board's squares"
        )
    # Mirrored points on a plane fit perfectly, with the robot upside down.
    if rotation.as_matrix()[2, 2] < _UPSIDE_DOWN_COSINE and translation[2] < _MIN_CEILING_MOUNT_MM:
        raise ConfigError(f"{path}: these points put the robot upside down at the table: their order is reversed")

    inverse = rotation.inv()
    poses = (("table", "robot", rotation, translation), ("robot", "table", inverse, -inverse.apply(translation)))
    return [
        {
            "parent": parent,
            "child": child,
            "xyz": (position_mm / 1000).round(5).tolist(),
            "rpy": orientation.as_euler("xyz").round(6).tolist(),
            "worst_miss_mm": round(float(residuals.max()), 2),
            "robot_frame": file.robot_frame,
        }
        for parent, child, orientation, position_mm in poses
    ]


def _check_points(path: Path, key: str, points_mm: Array) -> None:
    if np.abs(points_mm).max() > 1000 * _MAX_DISTANCE_M:
        raise ConfigError(f"{path}: a point of {key} is over {_MAX_DISTANCE_M} m away")
    _, middle_variance, _ = np.linalg.eigvalsh(np.cov(points_mm.T))
    if middle_variance < _MIN_SPREAD_MM**2:
        raise ConfigError(f"{path}: the points of {key} lie close to one line, or are not in millimetres")
