import time
from importlib.util import find_spec

import pytest

from pickcell_nodes.client import private_node
from tests.support.stand import FakeRobot

NO_MOVEIT = pytest.mark.skipif(not find_spec("moveit"), reason="needs moveit_py")


@pytest.fixture
def node():
    with private_node("test") as node:
        yield node


@pytest.fixture
def robot(node, cell):
    return FakeRobot(node, cell)


@pytest.fixture(scope="module", params=["portable", pytest.param("moveit", marks=NO_MOVEIT)])
def planner_name(request):
    return request.param


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return result

    return wait
