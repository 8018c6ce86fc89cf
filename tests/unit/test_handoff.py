import time
from email.utils import formatdate
from pathlib import Path

import pytest

from pickcell.config.services import Handoff, Storage
from pickcell.records.database import reading
from pickcell.records.handoff import Sender, idempotency_key
from pickcell.records.outbox import Outbox
from pickcell.records.resend import resend
from pickcell.records.search import Backlog, Search, backlog, find
from pickcell.records.store import RecordStore
from tests.support.warehouse import DRIPPING_BODY, DRIPPING_HEADER

KEYS = ['"item-0"', '"item-1"', '"item-2"']


@pytest.fixture
def post(stocked, warehouse, tmp_path):
    """Runs an outbox of three records on a clock of its own, and returns the waits that it asked for."""
    (tmp_path / "secret").write_text("\N{ZERO WIDTH NO-BREAK SPACE}s3cret\r\n")
    store = RecordStore(stocked(["A", "B", "C"]), Storage(), hand_off=True)
    sender = Sender(Handoff(url=warehouse.url, secret_file=tmp_path / "secret", timeout_s=0.5))

    def run(seconds):
        waits = []
        until = run.now + seconds
        while run.now < until:
            waits.append(run.outbox.send_next(run.now))
            run.now += waits[-1]
        return waits

    run.now = 1e9
    run.store = store
    run.outbox = Outbox(store, sender)
    yield run
    sender.close()
    store.close()


def posts_of(warehouse, key):
    return [headers["Idempotency-Key"] for headers in warehouse.headers].count(key)


def test_an_outage_of_an_hour_loses_nothing_and_is_not_hammered(post, warehouse):
    warehouse.stop()
    assert 60 < len([wait for wait in post(3600) if wait != 0.5]) < 140
    assert "no answer" in post.outbox.last_failure
    warehouse.start()
    post(120)
    assert {key: len(copies) for key, copies in warehouse.received.items()} == dict.fromkeys(KEYS, 1)
    assert {headers["Authorization"] for headers in warehouse.headers} == {"Bearer s3cret"}
    assert (post.store.transact(backlog), post.outbox.last_failure) == (Backlog(0, 0), None)


@pytest.mark.parametrize(("status", "set_aside"), [(422, 1), (409, 1), (500, 0), (302, 0), (401, 0)])
def test_a_record_that_the_server_does_not_take_blocks_no_other(post, warehouse, status, set_aside):
    refusal = status, {"Location": warehouse.url}, "no: Bearer s3cret"
    warehouse.answer = lambda record: refusal if record["id"] == "item-0" else (200, {}, "")
    post(20)
    assert set(warehouse.received) == set(KEYS[1:])
    assert post.store.transact(backlog) == Backlog(1 - set_aside, set_aside)
    with reading(post.store.files.database) as database:
        shown = [found.set_aside for found in find(database, Search(set_aside=True))] or [post.outbox.last_failure]
    assert shown == [f"HTTP {status} no: Bearer (the secret)"]
    warehouse.answer = lambda _: (200, {}, "")
    assert resend(post.store.files) == set_aside
    post(120)
    assert len(warehouse.received) == 3


def test_a_conflict_that_passes_is_no_refusal(post, warehouse):
    replies = iter([409, 409])
    warehouse.answer = lambda record: (next(replies, 200) if record["id"] == "item-0" else 200, {}, "")
    post(20)
    assert (posts_of(warehouse, KEYS[0]), post.store.transact(backlog)) == (3, Backlog(0, 0))


@pytest.mark.parametrize(("start", "posts"), [(DRIPPING_HEADER, 2), (DRIPPING_BODY, 1)])
def test_a_reply_that_drips_holds_nothing_up(post, warehouse, start, posts):
    warehouse.drips["item-0"] = start
    post(10)
    assert (posts_of(warehouse, KEYS[0]), post.store.transact(backlog)) == (posts, Backlog(0, 0))


@pytest.mark.parametrize(
    ("header", "wait"), [("120", 120), (formatdate(1e9 + 300, usegmt=True), 300), ("9" * 30, 3600)]
)
def test_retry_after_is_obeyed(post, warehouse, header, wait):
    warehouse.answer = lambda _: (429, {"Retry-After": header}, "")
    assert post(1) == [wait]


def test_a_record_whose_answer_comes_too_late_is_posted_again_under_its_key(post, warehouse):
    delays = iter([1])
    warehouse.answer = lambda _: time.sleep(next(delays, 0)) or (200, {}, "")
    post(10)
    assert posts_of(warehouse, KEYS[0]) == 2


def test_a_cookie_is_not_sent_back(post, warehouse):
    warehouse.answer = lambda _: (200, {"Set-Cookie": "lager=München"}, "")
    post(2)
    assert [headers["Cookie"] for headers in warehouse.headers] == [None] * 3


def test_keys_are_quoted_and_differ_for_every_item():
    keys = [idempotency_key(*item) for item in [("7", 1), ("7", 2), ("7;2", 1), ('ü "x"', 1)]]
    assert keys == ['"7"', '"7;2"', '"7%3B2"', '"%C3%BC%20%22x%22"']


def test_a_proxy_is_used_but_never_for_this_computer(warehouse, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{warehouse.port}")
    # Nothing listens at this other loopback address, so only the proxy can answer for it.
    elsewhere = f"http://127.0.0.2:{warehouse.port}/records"
    for url in (elsewhere, warehouse.url):
        sender = Sender(Handoff(url=url))
        assert sender.post('"a"', '{"id": "a"}').status == 204
        sender.close()
    assert warehouse.paths == [elsewhere, "/records"]


@pytest.mark.parametrize("url", ["http://wms.example/x", "https://me:s3cret@wms.example", "wms.example", "http://a:b"])
def test_an_address_that_is_wrong_or_would_leak_the_secret_is_refused(url):
    with pytest.raises(ValueError, match="Value error"):
        Handoff(url=url, secret_file=Path("secret"))
