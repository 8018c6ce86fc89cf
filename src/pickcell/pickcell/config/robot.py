"""The cell file's section on the robot, and the file of joint limits that it names."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PrivateAttr, model_validator

from pickcell.config.yaml_files import ExistingFile, Name, Section, read_yaml
from pickcell.core.arrays import Array
from pickcell.core.errors import ConfigError
from pickcell.core.trajectory import Limits

_Rate = tuple[Annotated[float, Field(gt=0, le=50)]]


class _JointLimit(Section):
    max_velocity: _Rate
    max_acceleration: _Rate


class _LimitsFile(Section):
    joint_limits: dict[str, _JointLimit]


class Robot(Section):
    urdf: ExistingFile
    srdf: ExistingFile
    joint_limits: ExistingFile
    tool: Name | None = None
    """A fixed tool, which is part of the URDF."""
    home_deg: dict[str, float]
    """Each joint's angle, from the base outwards, where the arm waits with its tool pointing down."""
    _limits: Limits = PrivateAttr()

    @property
    def home(self) -> Array:
        return np.radians(list(self.home_deg.values()))

    @property
    def limits(self) -> Limits:
        return self._limits

    @model_validator(mode="after")
    def _read_limits(self) -> Self:
        joints = read_yaml(self.joint_limits, _LimitsFile).joint_limits
        if set(joints) != set(self.home_deg):
            raise ConfigError(f"{self.joint_limits}: expected the joints of robot.home_deg: {', '.join(self.home_deg)}")
        speeds = [joints[name].max_velocity for name in self.home_deg]
        accelerations = [joints[name].max_acceleration for name in self.home_deg]
        self._limits = Limits(np.ravel(speeds), np.ravel(accelerations))
        return self
