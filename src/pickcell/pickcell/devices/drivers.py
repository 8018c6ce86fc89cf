"""The table of drivers. The cell file chooses one for each kind of device, by its `type`."""

from pickcell.config.cell import Cell
from pickcell.core.errors import ConfigError

DRIVERS = {
    "arm": {
        "topics": "pickcell_nodes.devices.arm:TrajectoryArm",
        "ur": "pickcell_nodes.devices.ur_arm:UrArm",
    },
    "gripper": {
        "topics": "pickcell_nodes.devices.topic_gripper:TopicGripper",
        "ur": "pickcell_nodes.devices.ur_gripper:UrGripper",
    },
}
"""Each is `MODULE:CLASS`. Only a node imports it, so the table can be read without ROS."""


def driver_of(cell: Cell, kind: str) -> str:
    name = cell.device(kind).type
    if name not in DRIVERS[kind]:
        choices = ", ".join(DRIVERS[kind])
        raise ConfigError(f"{cell.path}: devices.{kind}.type: no such {kind}: '{name}'; choose from {choices}")
    return DRIVERS[kind][name]
