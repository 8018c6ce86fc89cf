import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from pickcell_nodes import convert, topics
from pickcell_nodes.client import private_node


class FakeRobot:
    """Jumps to the end of each trajectory unless it is `stuck`. Its clock runs five times too fast."""

    def __init__(self, node, home_deg):
        self.names, self.at = list(home_deg), np.radians(list(home_deg.values()))
        self.trajectories, self.stuck, self.holding = [], False, False
        self.clock_ns, self.tick_ns = 0, 100_000_000
        self._joints, self._grip = topics.JOINT_STATES.publisher(node), topics.HOLDING.publisher(node)
        topics.TRAJECTORY.subscribe(node, self._follow)
        topics.GRIP.subscribe(node, lambda command: setattr(self, "holding", command.data))
        node.create_timer(0.02, self._report)

    def _follow(self, trajectory):
        self.trajectories.append(trajectory)
        if not self.stuck:
            self.at = np.array(trajectory.points[-1].positions)

    def _report(self):
        self.clock_ns += self.tick_ns
        # Real drivers list the joints in an order of their own.
        state = JointState(name=self.names[::-1], position=self.at[::-1].tolist())
        state.header.stamp = convert.stamp(self.clock_ns)
        self._joints.publish(state)
        self._grip.publish(Bool(data=self.holding))


@pytest.fixture
def node():
    with private_node("test") as node:
        yield node


@pytest.fixture
def robot(node, cell):
    return FakeRobot(node, cell.robot.home_deg)
