"""The masses that hang on the arm, which its controller must know to tell a load from a collision."""

from pickcell.config.tools import Tool
from pickcell.devices.arm import Load
from pickcell.manipulation.grasps import Grasp

_USUAL_DENSITY_KG_M3 = 150
"""Of parcels, for an item whose mass is not known."""


def tool_load(tool: Tool) -> Load | None:
    """Of a tool on the changer, with its mass in the middle of its length. None if the catalogue does not give it."""
    return Load(tool.mass_g / 1000, tool.length_mm / 2000) if tool.mass_g else None


def item_load(tool: Tool, grasp: Grasp, mass_g: float | None) -> Load:
    guess_kg = min(_USUAL_DENSITY_KG_M3 * grasp.item.size.prod(), tool.payload_g / 1000)
    return Load(float(mass_g / 1000 if mass_g else guess_kg), float(grasp.height - grasp.item.size[2] / 2))
