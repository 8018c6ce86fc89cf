"""What a program sees of a mock cell: the client, the actions, the latched state, the parameters and the lifecycle."""

import math
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy

from pickcell_msgs.action import InspectItem, SortItem
from pickcell_msgs.msg import CellState, ItemState, Record
from pickcell_nodes import topics
from pickcell_nodes.action_client import ThreadSafeActionClient
from pickcell_nodes.client import CellClient, CellError
from pickcell_nodes.description import PARTS, environment
from pickcell_nodes.parameters import PARAMETERS
from pickcell_nodes.services import call, result_of
from pickcell_nodes.spinning import node_in
from tests.support.stand import write_cell

pytestmark = pytest.mark.cell
MOCK = [sys.executable, "-m", "pickcell_nodes.mock_hardware"]
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mock")
    cell = write_cell(folder, "cell.yaml", timeouts={"feedback_s": 3})
    variables = environment() | {"ROS_DOMAIN_ID": str(1 + secrets.randbelow(100))}
    command = [*MOCK, "--parcels", "0", "--cell", cell, "--out", folder]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as mock:
        try:
            assert "The cell is ready" in mock.stdout.readline()
            with node_in("/mock", "test", variables) as node:
                yield node
        finally:
            mock.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def client(node):
    client = CellClient(node=node)
    client.wait_until_ready()
    return client


def ask(node, kind, name, **request):
    service = node.create_client(kind, name)
    assert service.wait_for_service(30)
    response = call(service, kind.Request(**request), 60)
    node.destroy_client(service)
    return response


def change(node, name, *transitions):
    for transition in transitions:
        number = getattr(Transition, f"TRANSITION_{transition.upper()}")
        assert ask(node, ChangeState, f"{name}/change_state", transition=Transition(id=number)).success


def test_the_example_in_the_docs(node):
    (example,) = re.findall(r"```python\n(from pickcell_nodes.*?)```", (DOCS / "cell.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True, timeout=120)
    assert (done.stdout.split()[:2], done.returncode) == (["placed", "north"], 0), done.stderr


def test_a_goal_tells_each_state_and_gives_a_typed_record(client):
    states = []
    record = client.sort("b", on_state=states.append, timeout_s=60)
    bin, length_mm = {"PK10000007": ("north", 330), "PK20000031": ("south", 320)}[record.barcodes[0].text]
    assert (record.id, record.outcome, record.bin) == ("b", Record.OUTCOME_PLACED, bin)
    assert record.size_mm.length == pytest.approx(length_mm, abs=2)
    assert math.isnan(record.mass_g)
    way = [ItemState.INSPECTING, ItemState.QUEUED, ItemState.PLANNING, ItemState.MOVING, ItemState.SET_DOWN]
    assert [state for state in states if state in way] == way


@pytest.mark.parametrize(
    ("action", "name", "status", "code"),
    [
        (InspectItem, "inspect_item", GoalStatus.STATUS_SUCCEEDED, "inspect_only"),
        (SortItem, "sort_item", GoalStatus.STATUS_ABORTED, "paused"),
    ],
)
def test_a_paused_cell_inspects_and_does_not_sort(node, client, action, name, status, code):
    client.pause()
    server = ThreadSafeActionClient(node, action, name)
    assert server.wait_for_server(30)
    reply = result_of(server.result_async(result_of(server.send_goal_async(action.Goal()), 30)), 60)
    client.resume()
    assert (reply.status, reply.result.record.outcome_code) == (status, code)
    assert reply.result.record.size_mm.height > 0


def test_a_goal_waits_for_an_inactive_stage_and_can_be_cancelled(node, client, wait_until):
    change(node, "size", "deactivate")
    wait_until(lambda: not client.state.can_take_item and client.state.mode == CellState.MODE_READY)
    server = ThreadSafeActionClient(node, SortItem, "sort_item")
    assert server.wait_for_server(30)
    feedback = []
    goal = result_of(server.send_goal_async(SortItem.Goal(id="late"), feedback.append), 30)
    wait_until(lambda: client.state.mode == CellState.MODE_SORTING)
    assert result_of(goal.cancel_goal_async(), 30).goals_canceling
    reply = result_of(server.result_async(goal), 30)
    change(node, "size", "activate")
    assert (reply.status, reply.result.record.outcome_code) == (GoalStatus.STATUS_CANCELED, "cancelled")
    client.wait_until_ready()


def test_a_bin_is_emptied_by_a_service_that_says_if_there_is_none(client, wait_until):
    client.empty_bin("North")
    wait_until(lambda: client.state.bin_items[client.state.bins.index("north")] == 0)
    with pytest.raises(CellError, match="no bin 'nord'"):
        client.empty_bin("nord")


def test_the_state_is_latched_and_a_volatile_subscriber_hears_it_too(node, wait_until):
    heard = []
    node.create_subscription(CellState, "state", heard.append, 4)
    (publisher,) = wait_until(lambda: node.get_publishers_info_by_topic(f"/mock/{topics.STATE.name}"))
    assert publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    wait_until(lambda: heard)


def test_every_parameter_is_described_and_none_changes_under_a_running_node(node):
    described = ask(node, DescribeParameters, "pick/describe_parameters", names=list(PARAMETERS)).descriptors
    assert [bool(one.description) for one in described] == [True] * len(PARAMETERS)
    other = Parameter("cell", value="other.yaml").to_parameter_msg()
    assert not ask(node, SetParameters, "pick/set_parameters", parameters=[other]).results[0].successful


def test_a_transition_that_the_state_does_not_have_is_refused(node):
    again = Transition(id=Transition.TRANSITION_ACTIVATE)
    assert not ask(node, ChangeState, "guard/change_state", transition=again).success
    assert ask(node, GetState, "guard/get_state").current_state.label == "active"


def test_a_callback_may_use_the_client_and_its_error_is_the_callers(client, wait_until):
    def on_state(state):
        client.resume()
        raise KeyError(state)

    with pytest.raises(KeyError):
        client.inspect(on_state=on_state, timeout_s=60)
    assert client.inspect(timeout_s=60).size_mm.height > 0


def test_every_node_can_be_cleaned_up_and_configured_again(node, client):
    for name in PARTS["both"]:
        change(node, name, "deactivate", "cleanup")
        assert ask(node, GetState, f"{name}/get_state").current_state.label == "unconfigured"
    for name in PARTS["both"]:
        change(node, name, "configure", "activate")
    assert client.sort(timeout_s=90).bin


def test_the_mock_cell_sorts_its_parcels_and_ends(tmp_path):
    cell = write_cell(tmp_path, "cell.yaml", timeouts={"feedback_s": 3})
    done = subprocess.run([*MOCK, "--parcels", "4", "--cell", cell], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "4 of 4 parcels are in a bin" in done.stdout) == (0, True), done.stderr
    assert len(next(tmp_path.glob("out/mock-*/records.jsonl")).read_text().splitlines()) == 4
