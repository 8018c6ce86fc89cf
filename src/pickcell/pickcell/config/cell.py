"""The cell file: the robot, the bins and whatever the arm must avoid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pickcell.config.devices import Cameras, Ur
from pickcell.config.services import Handoff, Network, Page, Storage
from pickcell.config.sorting import Sorting, load_sorting
from pickcell.config.yaml_files import Name, Section, Vector, one_of, read_yaml
from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.errors import ConfigError
from pickcell.core.trajectory import Limits

_WALL_M = 0.01
_Side = Annotated[float, Field(ge=10, le=10_000)]
_Rate = tuple[Annotated[float, Field(gt=0, le=50)]]
_Section = TypeVar("_Section", bound=Section)


class Solid(Section):
    centre_mm: Vector
    size_mm: tuple[_Side, _Side, _Side]

    @property
    def block(self) -> Block:
        return Block(np.array(self.centre_mm) / 1000, np.array(self.size_mm) / 1000)


class Bin(Solid):
    """The centre and the size are those of the space inside."""

    def shell(self) -> dict[str, Block]:
        inside, parts = self.block, {}
        for name, axis, side in (("floor", 2, -1), ("-x", 0, -1), ("+x", 0, 1), ("-y", 1, -1), ("+y", 1, 1)):
            centre, size = inside.centre.copy(), inside.size + np.array([2 * _WALL_M, 2 * _WALL_M, 0])
            centre[axis] += side * (inside.size[axis] + _WALL_M) / 2
            size[axis] = _WALL_M
            parts[name] = Block(centre, size)
        return parts


class Robot(Section):
    urdf: Path
    srdf: Path
    joint_limits: Path
    tool: Name | None = None
    """A fixed tool, which is part of the URDF."""
    home_deg: dict[str, float]
    """Each joint's angle, from the base outwards, where the arm waits with its tool pointing down."""

    @property
    def home(self) -> Array:
        return np.radians(list(self.home_deg.values()))


class _JointLimit(Section):
    max_velocity: _Rate
    max_acceleration: _Rate


class _LimitsFile(Section):
    joint_limits: dict[str, _JointLimit]


class Slot(Section):
    """Where the changer's face is when it is docked to the tool."""

    xyz_mm: Vector
    yaw_deg: float = 0

    @property
    def seat(self) -> Block:
        return Block(np.divide(self.xyz_mm, 1000), np.zeros(3), np.radians(self.yaw_deg))


class Timeouts(Section):
    frames_s: PositiveFloat = 2
    answers_s: PositiveFloat = 10
    feedback_s: PositiveFloat = 1
    grip_s: PositiveFloat = 2


class _CellFile(Section):
    sorting: Path
    robot: Robot
    bins: dict[Name, Bin]
    reject_bin: Name
    obstacles: dict[Name, Solid]
    timeouts: Timeouts = Timeouts()
    detector: Path | None = None
    rack: dict[Name, Slot] = Field(default_factory=dict)
    overlap: bool = False
    cameras: Cameras = Cameras()
    ur: Ur | None = None
    network: Network | None = None
    storage: Storage = Storage()
    handoff: Handoff | None = None
    page: Page = Page()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.rack) == bool(self.robot.tool):
            raise ValueError("give either robot.tool for a fixed tool, or a rack for a tool changer")
        one_of("bin for reject_bin", self.reject_bin, self.bins)
        if self.ur and set(self.rack) != set(self.ur.changer.ids if self.ur.changer else ()):
            raise ValueError("ur.changer.ids must list the tools of the rack, and no others")
        return self


@dataclass(frozen=True)
class Cell:
    path: Path
    robot: Robot
    limits: Limits
    sorting: Sorting
    bins: dict[str, Bin]
    reject_bin: str
    obstacles: dict[str, Solid]
    timeouts: Timeouts
    detector: Path | None
    rack: dict[str, Slot]
    overlap: bool
    cameras: Cameras
    ur: Ur | None
    network: Network | None
    storage: Storage
    handoff: Handoff | None
    page: Page

    @property
    def tools(self) -> list[str]:
        return [self.robot.tool] if self.robot.tool else list(self.rack)

    def fixtures(self) -> dict[str, Block]:
        """The obstacles, and the floors and walls of the bins."""
        shells = {f"{name} {part}": block for name, bin in self.bins.items() for part, block in bin.shell().items()}
        return {name: solid.block for name, solid in self.obstacles.items()} | shells


def load_cell(path: Path, *, with_master: bool = True) -> Cell:
    file = read_yaml(path, _CellFile)
    robot = _beside(path, file.robot)
    for key, named in robot:
        if isinstance(named, Path) and not named.is_file():
            raise ConfigError(f"{path}: robot.{key}: there is no file {named}")
    sorting = load_sorting(path.parent / file.sorting, file.bins, with_master=with_master)
    key, tools = ("robot.tool", [file.robot.tool]) if file.robot.tool else ("rack", list(file.rack))
    for name in tools:
        try:
            one_of("tool", name, sorting.catalogue)
        except ValueError as error:
            raise ConfigError(f"{path}: {key}: {error}") from None
    if (detector := file.detector and path.parent / file.detector) and not detector.is_file():
        raise ConfigError(f"{path}: detector: there is no file {detector}")
    read: dict[str, Any] = {"robot": robot, "limits": _read_limits(robot), "sorting": sorting, "detector": detector}
    read |= {"handoff": file.handoff and _beside(path, file.handoff), "page": _beside(path, file.page)}
    return Cell(path, **(dict(file) | read))


def _beside(file: Path, section: _Section) -> _Section:
    return section.model_copy(update={key: file.parent / value for key, value in section if isinstance(value, Path)})


def _read_limits(robot: Robot) -> Limits:
    joints = read_yaml(robot.joint_limits, _LimitsFile).joint_limits
    if set(joints) != set(robot.home_deg):
        raise ConfigError(f"{robot.joint_limits}: expected the joints of robot.home_deg: {', '.join(robot.home_deg)}")
    return Limits(*np.array([joints[name].max_velocity + joints[name].max_acceleration for name in robot.home_deg]).T)
