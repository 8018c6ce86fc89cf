"""Which processes make up the cell. The launch file and the demo both start them from here.

`ros2 launch` imports this with the system's Python, which lacks the libraries that pip has installed.
"""

from pathlib import Path

from ament_index_python import get_package_share_path

PACKAGE = "pickcell_nodes"
PERCEPTION = ("sync", "detect", "size", "barcode", "classify")
STAGES = (*PERCEPTION, "pick")
PARTS = {"perception": PERCEPTION, "motion": ("pick", "monitor"), "both": (*STAGES, "monitor")}
BAD_CONFIGURATION = 2
"""The exit status of a node that there is no point in starting again."""
RIG_IS_WRITTEN = "The simulated rig is written"
"""The simulator prints this when the nodes can start."""


def shipped_config(name: str) -> Path:
    return get_package_share_path("pickcell_bringup") / "config" / name


def launch_arguments(given: dict[str, str]) -> dict[str, str]:
    """The launch file's arguments, checked, and with a simulated cell's defaults. One that was not given is empty."""
    if given["hardware"] == "real":
        if not given["rig"]:
            raise ValueError("hardware:=real needs rig:=FILE")
        if not given["cell"]:
            raise ValueError("a real cell needs cell:=FILE, with its own obstacles, bins and time-outs")
        return given
    if given["part"] != "both" or given["rig"]:
        raise ValueError("hardware:=sim runs on one host, with a rig of its own")
    return given | {
        "cell": given["cell"] or str(shipped_config("cell.yaml")),
        # In a namespace, the simulated cell cannot command a real arm on this computer.
        "namespace": given["namespace"] or "sim",
        "rig": "out/rig/rig.yaml",
        "records": "out/records.jsonl",
    }


def environment() -> dict[str, str]:
    """The variables for every process that talks to the cell."""
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(shipped_config("fastdds.xml")),
        # Leaves discovery to that profile, which keeps it on this computer.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        # Without these, glibc maps and unmaps every frame's memory anew.
        "MALLOC_MMAP_THRESHOLD_": "33554432",
        "MALLOC_TRIM_THRESHOLD_": "268435456",
        "OPENBLAS_NUM_THREADS": "1",
    }
