"""The shipped DDS settings, a user's own, and nodes that spin in a thread."""

import os
import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from pickcell_nodes import middleware, topics
from pickcell_nodes.spinning import node_in
from pickcell_nodes.supervisor import Supervisor

SHIPPED = middleware.shipped_variables()


def test_the_shipped_settings_fill_in_what_is_not_set():
    assert middleware.default_variables({middleware.PROFILE: ""}) == SHIPPED
    given = {middleware.PROFILE: SHIPPED[middleware.PROFILE], "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    assert middleware.default_variables(given) == {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"}
    assert SHIPPED[middleware.PROFILE] in middleware.notice(given)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp"),
        ("FASTRTPS_DEFAULT_PROFILES_FILE", "/site/fastdds.xml"),
        ("FASTDDS_DEFAULT_PROFILES_FILE", "/site/own.xml"),
    ],
)
def test_a_users_middleware_or_profile_is_kept_and_named(name, value):
    assert middleware.default_variables({name: value}) == {}
    assert f"your own {name}={value}" in middleware.notice({name: value})


def test_a_missing_profile_is_refused(tmp_path):
    middleware.check_profile(SHIPPED)
    with pytest.raises(ValueError, match=r"gone\.xml, which is no file"):
        middleware.check_profile({middleware.PROFILE: str(tmp_path / "gone.xml")})


def test_peers_that_the_shipped_profile_cannot_reach_are_named():
    assert "ROS_STATIC_PEERS reaches no other computer" in middleware.notice({"ROS_STATIC_PEERS": "127.0.0.2"})


@pytest.mark.cell
def test_more_participants_than_a_whole_cell_has_find_each_other(node, wait_until):
    names = {f"driver_{number}" for number in range(26)}
    with ExitStack() as stack:
        drivers = [stack.enter_context(node_in(node.get_namespace(), name)) for name in names]
        wait_until(lambda: all(names <= set(driver.get_node_names()) for driver in drivers))


def test_a_node_spins_on_if_a_subscription_is_destroyed_as_it_begins_to_wait(node, wait_until):
    subscription = topics.TRIGGER.subscribe(node, print)
    handler = subscription.event_handlers[0]
    add_to_wait_set = handler.add_to_wait_set

    def destroy_first(wait_set):
        node.destroy_subscription(subscription)
        add_to_wait_set(wait_set)

    handler.add_to_wait_set = destroy_first
    wait_until(lambda: subscription not in node.subscriptions)
    ticks = []
    node.create_timer(0.01, lambda: ticks.append(None))
    wait_until(lambda: ticks, 20)


def test_a_node_listens_on_a_port_that_its_successor_is_unlikely_to_take(node, cell_file, tmp_path, wait_until):
    well_known = 7400 + 250 * int(os.environ["ROS_DOMAIN_ID"])
    heard = []
    topics.GUARD_INTERLOCK.subscribe(node, heard.append)
    with Supervisor(tmp_path) as supervisor:
        supervisor.start_nodes(node.get_namespace(), ["guard"], cell=cell_file, records=tmp_path / "records.jsonl")
        wait_until(lambda: heard)
        files = [str(link.resolve()) for link in Path(f"/proc/{supervisor.processes['guard'].pid}/fd").iterdir()]
    ports = [int(port) for port in re.findall(r"fastrtps_port(\d+)_el", " ".join(files))]
    assert max(ports) > well_known + 140
