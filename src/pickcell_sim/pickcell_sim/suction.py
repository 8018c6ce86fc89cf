"""The suction cup: a joint between the tool and a parcel, made only if the two are close enough."""

from xml.etree import ElementTree

import numpy as np
from gz.msgs11.empty_pb2 import Empty
from gz.msgs11.stringmsg_pb2 import StringMsg
from rclpy.node import Node
from std_msgs.msg import Bool

from pickcell.arrays import Array
from pickcell_nodes import topics
from pickcell_nodes.robot import TOOL_FRAME
from pickcell_sim.gazebo import Body, Gazebo
from pickcell_sim.sdf import plugin, values
from pickcell_sim.world import ARM, SUCTION_STATE

REACH_M = 0.010


def distance_to_surface(point: Array, box: Body, size: Array) -> float:
    beyond = np.abs(box.rotation.inv().apply(point - box.position)) - size / 2
    return float(np.linalg.norm(np.maximum(beyond, 0)) - min(beyond.max(), 0))


class Suction:
    """Reports a grip only once Gazebo says that the joint exists."""

    def __init__(self, node: Node, gazebo: Gazebo) -> None:
        self._gazebo = gazebo
        self._offered: tuple[str, Array] | None = None
        self._sucking = self._holding = False
        self._detach = gazebo.advertise(Empty, "/suction/detach")
        self._reports = topics.HOLDING.publisher(node)
        topics.GRIP.subscribe(node, self._on_command)
        self._reported_s = 0.0
        gazebo.subscribe(StringMsg, SUCTION_STATE, self._on_joint)
        node.create_timer(0.05, self._report)

    def offer(self, name: str, size: Array) -> None:
        """Names the parcel on the table, which can be gripped once."""
        self._offered = name, size

    def _on_command(self, command: Bool) -> None:
        self._sucking = command.data
        if not self._sucking or not self._offered:
            return
        name, size = self._offered
        arm, tool, parcel = map(self._gazebo.body, (ARM, TOOL_FRAME, name))
        if arm and tool and parcel and distance_to_surface(tool.position, parcel, size) <= REACH_M:
            # A detachable joint attaches as soon as its system exists, so the system is added only now.
            system = plugin(
                "detachable-joint",
                *values(parent_link=TOOL_FRAME, child_model=name, child_link="box", detach_topic="/suction/detach"),
                *values(attach_topic=f"/suction/{name}/attach", output_topic=SUCTION_STATE),
            )
            settings = "".join(ElementTree.tostring(setting, encoding="unicode") for setting in system)
            self._offered = None
            self._gazebo.add_system(arm.id, system.attrib["name"], system.attrib["filename"], settings)

    def _on_joint(self, state: StringMsg) -> None:
        self._holding = state.data == "attached"

    def _report(self) -> None:
        """Reports go by simulated time, so that a slow simulator does not look like a failed grip."""
        if self._gazebo.time_s < self._reported_s + 0.08:
            return
        self._reported_s = self._gazebo.time_s
        if self._holding and not self._sucking:
            self._detach.publish(Empty())
        self._reports.publish(Bool(data=self._holding))
