"""What the cell needs from an arm."""

from collections.abc import Callable
from typing import Protocol

from pickcell.core.arrays import Array
from pickcell.core.trajectory import Trajectory


class Arm(Protocol):
    def joints(self) -> Array:
        """The measured joints. Raises `MotionError` if they are stale."""

    def execute(self, trajectory: Trajectory, watch: Callable[[Array], None]) -> None:
        """Returns once the measured joints are at the end, or raises `MotionError`. `watch` gets them on the way."""

    def stop(self) -> None:
        """Halts the arm, from any thread. The running `execute` and all later ones fail, until `resume`."""

    def resume(self) -> None: ...


class Brake(Protocol):
    """What the guard needs from an arm that another process commands."""

    def brake(self) -> None:
        """Ends whatever move the controller is making. It does not wait."""

    def is_moving(self) -> bool: ...
