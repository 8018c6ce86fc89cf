"""Prints what the launch file needs to know of a site.

Its arguments are `urdf CELL RIG`, `rviz CELL RIG`, `profile CELL PART` or `joint_states CELL HARDWARE`.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

import yaml

from pickcell.config.cell import Cell, load_cell
from pickcell.config.rig import Rig
from pickcell.config.rig_file import load_rig
from pickcell.core.errors import ConfigError
from pickcell_nodes import topics
from pickcell_nodes.description import BAD_CONFIGURATION, shipped_config
from pickcell_nodes.robot import robot_urdf, with_cameras

_FAST_DDS = "http://www.eprosima.com"


def profile(cell: Cell, part: str) -> str:
    """The Fast DDS profile, opened to the one interface and the one host that the cell file names."""
    if not cell.network:
        raise ConfigError(f"{cell.path}: part:={part} needs the addresses network.perception and network.motion")
    addresses = {name: str(address) for name, address in cell.network}
    own, (other,) = addresses.pop(part), addresses.values()
    ElementTree.register_namespace("", _FAST_DDS)
    profiles = ElementTree.parse(shipped_config("fastdds.xml")).getroot()
    for allowed in profiles.iterfind(".//{*}interfaceWhiteList"):
        SubElement(allowed, "address").text = own
    for peers in profiles.iterfind(".//{*}initialPeersList"):
        SubElement(SubElement(SubElement(peers, "locator"), "udpv4"), "address").text = other
    return ElementTree.tostring(profiles, encoding="unicode")


def rviz(rig: Rig) -> str:
    """The shipped RViz configuration, with axes and a view for each of the rig's cameras in place of its own."""
    config = yaml.safe_load(shipped_config("cell.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    axes, views = ([one for one in displays if one["Class"].endswith(kind)] for kind in ("/Axes", "/Image"))
    displays[:] = [one for one in displays if one not in axes + views]
    for name in rig.cameras:
        topic = views[0]["Topic"] | {"Value": topics.overlay_view(name).name}
        displays.append(axes[0] | {"Name": f"{name} camera", "Reference Frame": topics.optical_frame(name)})
        displays.append(views[0] | {"Name": f"{name} view", "Topic": topic})
    return yaml.safe_dump(config, sort_keys=False)


def main() -> None:
    what, cell_file, argument = sys.argv[1:]
    try:
        cell = load_cell(Path(cell_file))
        if what == "profile":
            print(profile(cell, argument))
        elif what == "joint_states":
            print(cell.trajectory_controller.joint_states if argument == "real" else topics.JOINT_STATES.name)
        elif what == "rviz":
            print(rviz(load_rig(Path(argument))))
        else:
            print(with_cameras(robot_urdf(cell.robot, scheme="file://"), load_rig(Path(argument))))
    except ConfigError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_CONFIGURATION)
