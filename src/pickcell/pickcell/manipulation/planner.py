"""What picking needs from a planner, an arm and its tool. All is in the table frame, in metres and radians."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pickcell.core.arrays import Array
from pickcell.core.block import Block
from pickcell.core.trajectory import Trajectory


class Planner(Protocol):
    """Each way of planning may raise `NoPlanError`. All trajectories start and end at rest."""

    def tool_pose(self, joints: Array) -> Array: ...

    def set_obstacles(self, blocks: Mapping[str, Block]) -> None: ...

    def carry(self, blocks: Sequence[Block]) -> None:
        """From now on these blocks, which are in the tool's frame, move with it in place of any earlier ones."""

    def is_free(self, points: Array) -> bool:
        """Whether the arm touches nothing on the lines between these joint positions."""

    def plan(self, start: Array, *table_from_tool: Array) -> Trajectory:
        """Any collision-free move of the tool to whichever of the poses is nearest."""

    def plan_joints(self, start: Array, goal: Array) -> Trajectory: ...

    def straight(self, start: Array, table_from_tool: Array) -> Trajectory: ...
