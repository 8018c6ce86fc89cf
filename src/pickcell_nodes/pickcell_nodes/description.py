"""Which processes make up the cell. The launch file and the demo both start them from here."""

from pathlib import Path

from ament_index_python import get_package_share_path

PACKAGE = "pickcell_nodes"
NODES = ("sync", "detect", "size", "barcode", "classify", "pick")


def shipped_config(name: str) -> Path:
    return get_package_share_path("pickcell_bringup") / "config" / name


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
