"""A short shift through the running nodes, with each fault once."""

import pytest

from tests.support.shift import audit, shift

pytestmark = pytest.mark.cell


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with shift(out := tmp_path_factory.mktemp("shift")) as (site, warehouse):
        assert site.sort("first", 0)["outcome"] == "placed"
        warehouse.stop()
        yield site, warehouse, out


@pytest.mark.parametrize(
    ("fault", "outcome", "cause"),
    [
        ("silent camera", "left", "no frame came from the front camera"),
        ("lagging camera", "left", "no frame came from the rear camera"),
        ("repeated frame", "placed", ""),
        ("frozen stage", "left", "no answer in time from classify"),
        ("burst", "left", "triggers a second"),
        ("no plan", "left", "would touch something"),
        ("controller aborts", "fault", "did not arrive"),
        ("failed grip", "left", "did not get hold"),
        ("drop", "fault", "lost on the way"),
        ("lock fails", "left", "did not lock"),
        ("stop", "fault", "a stop was requested"),
        ("kill sync", None, ""),
        ("kill detect", None, ""),
        ("kill pick", None, ""),
        ("kill all in carry", "fault", "restarted while the arm had an item"),
    ],
)
def test_the_item_gets_its_outcome_and_the_next_is_sorted(running, fault, outcome, cause):
    site = running[0]
    record = site.sort(fault, 1, fault)
    assert record["outcome"] == (outcome or record["outcome"])
    assert cause in (record["outcome_reason"] or "")
    assert site.sort(f"after {fault}", 0)["outcome"] == "placed"


def test_a_bin_that_nobody_empties_overflows_into_the_reject_bin(running):
    site = running[0]
    records = (site.sort(f"unemptied {number}", 3, "full bin") for number in range(20))
    assert "north bin has no room" in next(record for record in records if record["bin"] != "north")["outcome_reason"]
    assert "north" in site.state.advice


def test_every_item_has_one_true_outcome_which_a_warehouse_system_gets_after_its_outage(running):
    site, warehouse, out = running
    warehouse.start()
    site.supervisor.processes["monitor"].kill()
    assert audit(site, warehouse, out) == []
