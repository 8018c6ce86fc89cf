"""A short shift through the running nodes, with each fault once. `support/faults.py` says what each must lead to."""

import signal
from pathlib import Path

import pytest

from pickcell_nodes import topics
from pickcell_nodes.description import PARTS
from tests.support.faults import FAULTS, suffer
from tests.support.shift import shift

pytestmark = pytest.mark.cell


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with shift(tmp_path_factory.mktemp("shift")) as site:
        assert site.sort("first").outcome == "placed"
        site.tend()
        yield site


@pytest.mark.parametrize("fault", [*FAULTS, "kill sync", "kill detect", "kill pick", "kill guard"])
def test_the_item_gets_its_outcome_and_the_next_is_sorted(site, fault):
    suffer(site, fault, fault)
    assert site.sort(f"after {fault}").outcome == "placed"
    site.tend()


@pytest.mark.parametrize("fault", ["failed grip", "reused id", "pick killed in carry"])
def test_an_action_gets_its_result_too(site, fault):
    suffer(site, fault, f"{fault} by action", by_action=True)


def test_a_new_detect_is_not_ready_before_sync_has_discovered_it(site):
    """A sync that is slow to do so goes on listing the dead one, and would send it the next capture."""
    sync = site.supervisor.processes["sync"]
    site.kill("detect")
    sync.send_signal(signal.SIGSTOP)
    beats, ready = [], []
    listeners = [topics.HEARTBEAT.subscribe(site.node, beats.append), topics.READY.subscribe(site.node, ready.append)]
    try:
        site.wait(lambda: sum(beat.node == "detect" for beat in beats) > 6, "the new detect")
        assert "detect" not in [name.data for name in ready]
    finally:
        sync.send_signal(signal.SIGCONT)
        for listener in listeners:
            site.node.destroy_subscription(listener)
    site.await_nodes()
    site.tend()
    assert site.sort("after a slow discovery").outcome == "placed"
    site.tend()


def test_a_bin_that_nobody_empties_overflows_into_the_reject_bin(site):
    for number in range(20):
        record = site.sort(f"unemptied {number}", 3)
        site.tend(empty_bins=False)
        if record.bin != "north":
            break
    assert (record.bin, record.outcome_code) == ("reject", "bin_full")
    assert "north" in site.fresh_state().advice
    site.tend()


def test_only_pick_has_the_database_open_for_writing(site):
    def writes(name):
        process = Path(f"/proc/{site.supervisor.processes[name].pid}")
        return any(
            file.resolve() == site.files.database.resolve() and file.lstat().st_mode & 0o200
            for file in process.glob("fd/*")
        )

    assert [name for name in PARTS["both"] if writes(name)] == ["pick"]


def test_every_item_has_one_true_outcome_which_a_warehouse_system_gets_after_an_outage_and_a_lost_database(site):
    site.warehouse.stop()
    suffer(site, "deleted database", "during the outage")
    site.warehouse.start()
    assert site.audit() == []
