"""The cell file: the robot, the bins and whatever the arm must avoid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from pickcell.errors import ConfigError
from pickcell.goods.sorting import Sorting, load_sorting
from pickcell.picking.motion import Block
from pickcell.yaml_files import Name, Section, Vector, one_of, read_yaml

_WALL_M = 0.01
_Side = Annotated[float, Field(ge=10, le=10_000)]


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


class Slot(Section):
    """Where the changer's face is when it is docked to the tool."""

    xyz_mm: Vector
    yaw_deg: float = 0


class Timeouts(Section):
    frames_s: PositiveFloat = 2
    answers_s: PositiveFloat = 10
    feedback_s: PositiveFloat = 1


class _CellFile(Section):
    sorting: Path
    robot: Robot
    bins: dict[Name, Bin]
    reject_bin: Name
    obstacles: dict[Name, Solid]
    timeouts: Timeouts = Timeouts()
    detector: Path | None = None
    rack: dict[Name, Slot] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.rack) == bool(self.robot.tool):
            raise ValueError("give either robot.tool for a fixed tool, or a rack for a tool changer")
        one_of("bin for reject_bin", self.reject_bin, self.bins)
        return self


@dataclass(frozen=True)
class Cell:
    robot: Robot
    sorting: Sorting
    bins: dict[str, Bin]
    reject_bin: str
    obstacles: dict[str, Solid]
    timeouts: Timeouts
    detector: Path | None
    rack: dict[str, Slot]

    @property
    def tools(self) -> list[str]:
        return [self.robot.tool] if self.robot.tool else list(self.rack)

    def fixtures(self) -> dict[str, Block]:
        """The obstacles, and the floors and walls of the bins."""
        shells = {f"{name} {part}": block for name, bin in self.bins.items() for part, block in bin.shell().items()}
        return {name: solid.block for name, solid in self.obstacles.items()} | shells


def load_cell(path: Path) -> Cell:
    file = read_yaml(path, _CellFile)
    paths = {key: path.parent / value for key, value in file.robot if isinstance(value, Path)}
    for key, named in paths.items():
        if not named.is_file():
            raise ConfigError(f"{path}: robot.{key}: there is no file {named}")
    sorting = load_sorting(path.parent / file.sorting)
    source = path.parent / file.sorting
    bins = [(f"{source}: routes.{number}.bin", route.bin) for number, route in enumerate(sorting.routes, 1)]
    bins += [
        (f"{source}: item_master: row {entry.row}", entry.bin) for entry in sorting.master.entries.values() if entry.bin
    ]
    tools = (
        [(f"{path}: robot.tool", file.robot.tool)]
        if file.robot.tool
        else [(f"{path}: rack", name) for name in file.rack]
    )
    for kind, uses, choices in (("bin", bins, list(file.bins)), ("tool", tools, list(sorting.catalogue))):
        for where, name in uses:
            try:
                one_of(kind, name, choices)
            except ValueError as error:
                raise ConfigError(f"{where}: {error}") from None
    robot, detector = file.robot.model_copy(update=paths), file.detector and path.parent / file.detector
    if detector and not detector.is_file():
        raise ConfigError(f"{path}: detector: there is no file {detector}")
    return Cell(robot, sorting, file.bins, file.reject_bin, file.obstacles, file.timeouts, detector, file.rack)
