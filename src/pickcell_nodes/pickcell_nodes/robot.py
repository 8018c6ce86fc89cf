"""Reads the robot's description."""

from importlib.metadata import distribution
from pathlib import Path
from xml.parsers.expat import ExpatError

import xacro

from pickcell.errors import ConfigError

TOOL_FRAME = "tcp"
GROUP = "arm"


def read_urdf(path: Path) -> str:
    """The expanded URDF, with the meshes of the example-robot-data wheel as plain paths."""
    meshes = distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data")
    try:
        urdf: str = xacro.process_file(str(path)).toxml()
    except (xacro.XacroException, ExpatError) as error:
        raise ConfigError(f"{path}: {error}") from None
    return urdf.replace("package://example-robot-data", str(meshes))
