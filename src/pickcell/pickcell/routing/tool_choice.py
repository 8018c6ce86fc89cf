"""Chooses an end effector for an item."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pickcell.config.tools import Tool
from pickcell.core.measurement import Measurement


@dataclass(frozen=True)
class Choice:
    tool: str | None
    reason: str


def choose_tool(
    catalogue: Mapping[str, Tool],
    at_hand: Collection[str],
    preferred: str,
    why: str,
    measurement: Measurement | None,
    mass_g: float | None,
) -> Choice:
    """The preferred tool if it is at hand and fits. Else the next with the same grasp that does, else any.

    A stand-in for an item of unknown mass must be at least half as strong as the tool that it stands in for.
    """
    wish = catalogue[preferred]
    objection = wish.objection(measurement, mass_g) if preferred in at_hand else "is not in the cell"
    if not objection:
        return Choice(preferred, why)
    problem = f"{preferred if preferred in at_hand else 'its preferred tool'} {objection}"
    load_g = mass_g or wish.payload_g / 2
    for name in sorted(catalogue, key=lambda name: catalogue[name].grasp != wish.grasp):
        tool = catalogue[name]
        # Suction needs a face to seal on, which only goods that prefer it are known to have.
        can_hold = tool.jaw_mm or not (measurement and measurement.irregular)
        if name in at_hand and can_hold and not tool.objection(measurement, load_g):
            return Choice(name, f"{problem}, and {name} is the next that fits")
    return Choice(None, f"{problem}, and no other tool fits")
