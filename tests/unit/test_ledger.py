import csv
import io
import json
import shutil
import sqlite3
import time
from email.utils import formatdate
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickcell.config.services import Handoff, Storage
from pickcell.core.errors import ConfigError
from pickcell.core.photo import Photo
from pickcell.records import journal
from pickcell.records.database import VERSION, connect
from pickcell.records.export import as_csv
from pickcell.records.outbox import Outbox, backlog, send_again
from pickcell.records.search import Search, find, moment, open_records, photos_of, rates
from pickcell.records.store import Entry, RecordStore
from tests.support.warehouse import Warehouse

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def warehouse():
    yield (server := Warehouse())
    server.stop()


@pytest.fixture
def post(stocked, warehouse, tmp_path):
    """Runs an outbox of three records on a clock of its own, and returns the waits that it asked for."""
    (tmp_path / "secret").write_text("\N{ZERO WIDTH NO-BREAK SPACE}s3cret\r\n")
    database = connect(stocked(["A", "B", "C"]))
    outbox = Outbox(database, Handoff(url=warehouse.url, secret_file=tmp_path / "secret", timeout_s=0.3))

    def run(seconds):
        waits, until = [], run.now + seconds
        while run.now < until:
            waits.append(outbox.send_next(run.now))
            run.now += waits[-1]
        return waits

    run.now, run.database, run.outbox = 1e9, database, outbox
    return run


def test_an_outage_of_an_hour_loses_nothing_and_is_not_hammered(post, warehouse):
    warehouse.stop()
    assert 60 < len([wait for wait in post(3600) if wait != 0.5]) < 140
    assert "no answer" in post.outbox.trouble
    warehouse.start()
    post(120)
    assert {key: len(copies) for key, copies in warehouse.received.items()} == {"item-0": 1, "item-1": 1, "item-2": 1}
    assert {headers["Authorization"] for headers in warehouse.headers} == {"Bearer s3cret"}
    assert (backlog(post.database), post.outbox.trouble) == ({"waiting": 0, "set_aside": 0}, None)


@pytest.mark.parametrize(("status", "left"), [(422, "set_aside"), (500, "waiting"), (302, "waiting"), (401, "waiting")])
def test_a_record_that_the_server_does_not_take_blocks_no_other(post, warehouse, status, left):
    refusal = status, {"Location": warehouse.url}, "no: Bearer s3cret"
    warehouse.answer = lambda record: refusal if record["id"] == "item-0" else (200, {}, "")
    post(20)
    assert set(warehouse.received) == {"item-1", "item-2"}
    assert backlog(post.database) == {"waiting": 0, "set_aside": 0, left: 1}
    shown = [record["set_aside"] for record in find(post.database, Search(set_aside=True))] or [post.outbox.trouble]
    assert shown == [f"HTTP {status} no: Bearer (the secret)"]
    warehouse.answer = lambda _: (200, {}, "")
    send_again(post.database)
    post(120)
    assert len(warehouse.received) == 3


@pytest.mark.parametrize(
    ("header", "wait"), [("120", 120), (formatdate(1e9 + 300, usegmt=True), 300), ("9" * 30, 3600)]
)
def test_retry_after_is_obeyed(post, warehouse, header, wait):
    warehouse.answer = lambda _: (429, {"Retry-After": header}, "")
    assert post(1) == [wait]


def test_a_record_whose_answer_comes_too_late_is_posted_again_under_its_key(post, warehouse):
    delays = iter([0.6])
    warehouse.answer = lambda _: time.sleep(next(delays, 0)) or (200, {}, "")
    post(10)
    assert [headers["Idempotency-Key"] for headers in warehouse.headers].count("item-0") == 2


@pytest.mark.parametrize("url", ["http://wms.example/x", "https://me:s3cret@wms.example", "wms.example", "http://a:b"])
def test_an_address_that_is_wrong_or_would_leak_the_secret_is_refused(url):
    with pytest.raises(ValueError, match="Value error"):
        Handoff(url=url, secret_file=Path("secret"))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_database_of_each_version_opens_whole(version, tmp_path):
    shutil.copy(STORED / f"version_{version}.db", tmp_path / "records.db")
    ledger = RecordStore(tmp_path / "records.jsonl", Storage(), hand_off=True)
    database = open_records(tmp_path / "records.jsonl")
    expected = list(journal.read_journal(STORED / f"version_{version}.jsonl"))
    assert list(find(database, Search(), newest_first=False)) == expected
    assert [record["id"] for record in find(database, Search(barcode="PK1"))] == ["item-0"]
    assert photos_of(database, "item-0")["top"].pixels().shape == (8, 8, 3)
    assert (backlog(database)["waiting"], len(ledger.unfinished())) == (len(expected), 1)
    assert len(ledger.fact("bins")["north"]) == 1


def test_a_journal_from_before_the_database_opens_whole_and_is_not_posted(tmp_path, stocked):
    shutil.copy(STORED / "version_0.jsonl", path := tmp_path / "records.jsonl")
    earlier = list(journal.read_journal(path))
    assert list(find(open_records(path), Search(), newest_first=False)) == earlier != []
    database = connect(stocked(["new"]))
    assert list(find(database, Search(), newest_first=False)) == list(journal.read_journal(path))
    assert backlog(database)["waiting"] == 1


def test_a_foreign_or_newer_database_and_a_second_writer_are_refused(tmp_path):
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE mine (x)")
    connect(tmp_path / "newer.db", create=True).execute("PRAGMA user_version = 99")
    (tmp_path / "text.db").write_text(100 * "words")
    first = RecordStore(tmp_path / "twice.jsonl", Storage(), hand_off=False)
    for name, cause in {"other": "not hold", "newer": "upgrade", "text": "not a database", "twice": "another"}.items():
        with pytest.raises(ConfigError, match=cause):
            RecordStore(tmp_path / f"{name}.jsonl", Storage(), hand_off=False)
    first.close()


@pytest.mark.parametrize(("storage", "kept"), [({"images_gb": 25e-6}, [3, 4]), ({"images_days": 1e-9}, [])])
def test_retention_deletes_the_oldest_images_and_no_record(stocked, storage, kept):
    database = connect(stocked("abcde", {"top": Photo("jpg", bytes(10_000))}, Storage(**storage)))
    assert [number for number in range(5) if photos_of(database, f"item-{number}")] == kept
    assert len(list(find(database, Search()))) == 5


def test_an_outcome_is_final(tmp_path, inspected):
    ledger = RecordStore(tmp_path / "records.jsonl", Storage(), hand_off=True)
    for outcome in ("placed", "fault", None):
        ledger.store(Entry(0, False, inspected().record() | {"outcome": outcome}), {})
    ledger.tidy()
    assert [record["outcome"] for record in journal.read_journal(tmp_path / "records.jsonl")] == ["placed"]
    assert ledger.find("a").record["outcome"] == "placed"


@given(st.integers(0, 13))
def test_a_line_that_a_crash_cut_anywhere_is_completed_once(tmp_path_factory, written):
    (path := tmp_path_factory.mktemp("journal") / "r").write_text('{"id": "a"}\n' + '{"id": "b"}\n'[:written])
    journal.append(path, '{"id": "b"}')
    assert path.read_text() == '{"id": "a"}\n{"id": "b"}\n'


def test_search_agrees_with_a_plain_filter(stocked):
    texts = [f"{start}{number}" for number in range(30) for start in ("007", "7", "%_", "ü'", "a\0", "\U0010ffff")]
    database = connect(stocked(texts))
    for start in ("", "0", "007", "7", "%", "_", "ü", "ü'1", "a\0", "A", "\U0010ffff"):
        found = [record["barcodes"][0]["text"] for record in find(database, Search(barcode=start))]
        assert found == [text for text in reversed(texts) if text.startswith(start)]
    today = time.strftime("%Y-%m-%d")
    assert len(list(find(database, Search(since=moment(today), until=moment(today, end=True))))) == len(texts)
    assert not list(find(database, Search(until=moment(today))))
    assert rates(database, time.time()) == {"items_per_hour": len(texts), "read_rate": 1, "reject_rate": 0}
    with pytest.raises(ConfigError, match="write it as"):
        moment("03/04/2026")


@given(st.text(st.sampled_from('=+-@0159E,;"\t\r\n x'), min_size=1, max_size=8))
def test_barcode_text_stays_text_in_a_spreadsheet_with_any_separator(inspected, text):
    table = "".join(as_csv([inspected(texts=[text]).record() | {"outcome": "left", "outcome_reason": text}]))
    (row,) = csv.DictReader(io.StringIO(table.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}"), newline=""))
    assert row["barcode"].startswith("'")
    assert row["barcode"].replace("'", "") == text
    for separator in ",;\t":
        for cells in islice(csv.reader(io.StringIO(table, newline=""), delimiter=separator), 1, None):
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells), json.dumps(table)
