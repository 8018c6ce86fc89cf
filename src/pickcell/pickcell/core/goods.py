"""What an item is, and the tool that takes it."""

from dataclasses import dataclass

UNKNOWN = "unknown"
CARTON = "carton"
PARCELS = (CARTON, "polybag", "envelope")


@dataclass(frozen=True)
class Goods:
    name: str
    score: float
    tool: str | None = None
    """Routing adds this and the fields below."""
    grasp: str | None = None
    tool_reason: str | None = None
    mass_g: float | None = None
    bin: str | None = None
    """The item master's, which goes before the routes."""
    mass_source: str | None = None
    """`item_master` or `label`."""
