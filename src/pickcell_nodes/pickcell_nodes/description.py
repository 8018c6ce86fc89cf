"""Which processes make up the cell. The launch file and the demos all start them from here.

`ros2 launch` imports this with the system's Python, which lacks the libraries that pip has installed.
"""

import time
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_share_path

from pickcell.core.stages import STAGES
from pickcell_nodes import middleware

PACKAGE = "pickcell_nodes"
PERCEPTION = ("sync", *STAGES)
CHAIN = (*PERCEPTION, "pick")
"""The nodes that a capture passes through."""
MOTION = ("pick", "guard", "monitor")
PARTS = {"perception": PERCEPTION, "motion": MOTION, "both": (*PERCEPTION, *MOTION)}
BAD_CONFIGURATION = 2
"""The exit status of a node that there is no point in starting again."""
RIG_IS_WRITTEN = "The simulated rig is written"
"""The simulator prints this when the nodes can start."""
OWN_CLOCK = ("/clock", "clock")
"""Remaps the simulator's clock into the cell's namespace."""


def shipped_config(name: str) -> Path:
    return get_package_share_path("pickcell_bringup") / "config" / name


def example_site() -> Path:
    """It holds `rig.yaml`, and recorded captures in `images`."""
    return get_package_share_path("pickcell_bringup") / "examples" / "site"


def launch_arguments(given: dict[str, str]) -> dict[str, str]:
    """The launch file's arguments, checked, and with the defaults of the hardware. One that was not given is empty."""
    middleware.check_profile()
    hardware = given["hardware"]
    if hardware == "real":
        if not given["rig"]:
            raise ValueError("hardware:=real needs rig:=FILE")
        if not given["cell"]:
            raise ValueError("a real cell needs cell:=FILE, with its own obstacles, bins and time-outs")
        return given
    if given["part"] != "both":
        raise ValueError(f"hardware:={hardware} runs on one host")
    # In a namespace, such a cell cannot command a real arm on this computer.
    common = {"cell": given["cell"] or str(shipped_config("cell.yaml")), "namespace": given["namespace"] or hardware}
    if hardware == "sim":
        if given["rig"]:
            raise ValueError("hardware:=sim has a rig of its own")
        return given | common | {"rig": "out/rig/rig.yaml", "records": "out/records.jsonl"}
    if bool(given["rig"]) != bool(given["pictures"]):
        raise ValueError("hardware:=mock takes rig:=FILE together with pictures:=FOLDER, or neither")
    recorded = {"rig": str(example_site() / "rig.yaml"), "pictures": str(example_site() / "images")}
    return given | common | ({} if given["rig"] else recorded) | {"records": str(new_mock_folder() / "records.jsonl")}


def new_mock_folder() -> Path:
    """A mock cell never writes into a real one's records, nor starts with an earlier run's halt or bins."""
    return Path("out", time.strftime("mock-%Y%m%d-%H%M%S"))


def root_of(urdf: str) -> str:
    """The table frame's name."""
    robot = ElementTree.fromstring(urdf)
    children = {child.get("link") for child in robot.iterfind("joint/child")}
    return next(link.attrib["name"] for link in robot.iterfind("link") if link.get("name") not in children)


def environment() -> dict[str, str]:
    """The variables to add for every process that talks to the cell."""
    return middleware.default_variables() | {
        # Without these, glibc maps and unmaps every frame's memory anew.
        "MALLOC_MMAP_THRESHOLD_": "33554432",
        "MALLOC_TRIM_THRESHOLD_": "268435456",
        "OPENBLAS_NUM_THREADS": "1",
    }
