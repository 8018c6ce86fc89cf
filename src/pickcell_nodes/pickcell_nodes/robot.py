"""Reads the robot's description."""

from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import xacro
from scipy.spatial.transform import Rotation

from pickcell.config.rig import Rig
from pickcell.core.errors import ConfigError
from pickcell_nodes.description import root_of
from pickcell_nodes.topics import optical_frame

TOOL_FRAME = "tcp"
GROUP = "arm"
_MESHES = "package://example-robot-data"


def read_urdf(path: Path, scheme: str = "") -> str:
    """The expanded URDF, with the meshes of the example-robot-data wheel as paths after the scheme."""
    try:
        urdf: str = xacro.process_file(str(path)).toxml()
    except (xacro.XacroException, ExpatError) as error:
        raise ConfigError(f"{path}: {error}") from None
    if _MESHES not in urdf:
        return urdf
    meshes = distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data")
    return urdf.replace(_MESHES, f"{scheme}{meshes}")


def links_of_last_joint(urdf: str, joint: str) -> list[str]:
    """The links that move as one with the tool."""
    robot = ElementTree.fromstring(urdf)
    links = [child.attrib["link"] for child in robot.iterfind(f"joint[@name='{joint}']/child")]
    for link in links:
        links += [child.attrib["link"] for child in robot.iterfind(f"joint/parent[@link='{link}']/../child")]
    return links


def with_cameras(urdf: str, rig: Rig) -> str:
    """The URDF with the rig's optical frames, for robot_state_publisher."""
    robot = ElementTree.fromstring(urdf)
    table = root_of(urdf)
    for view, camera in rig.cameras.items():
        frame = optical_frame(view)
        if robot.find(f"link[@name='{frame}']") is None:
            ElementTree.SubElement(robot, "link", name=frame)
            joint = ElementTree.SubElement(robot, "joint", name=f"{frame}_joint", type="fixed")
            ElementTree.SubElement(joint, "parent", link=table)
            ElementTree.SubElement(joint, "child", link=frame)
            angles = Rotation.from_matrix(camera.table_from_camera).as_euler("xyz")
            xyz, rpy = (" ".join(map(str, numbers.tolist())) for numbers in (camera.position, angles))
            ElementTree.SubElement(joint, "origin", xyz=xyz, rpy=rpy)
    return ElementTree.tostring(robot, encoding="unicode")
