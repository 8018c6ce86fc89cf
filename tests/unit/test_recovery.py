import sqlite3

import pytest

import pickcell
from pickcell.cli.doctor import examine
from pickcell.config.services import Storage
from pickcell.core.errors import ConfigError
from pickcell.records.database import reading
from pickcell.records.journal import read_journal
from pickcell.records.search import Backlog, backlog
from pickcell.records.store import RecordStore
from tests.support.harm import back_up, harm

HARMS = ("deleted", "emptied", "cleared", "truncated", "damaged", "headless", "garbled", "restored")


@pytest.fixture
def files(stocked):
    """Twenty records, of which the first ten are backed up, and the first fifteen have been sent."""
    back_up(files := stocked("abcdefghij"))
    stocked("klmnopqrst", first=10)
    store = RecordStore(files, Storage(), hand_off=True)
    store.transact(lambda database: database.execute("DELETE FROM outbox WHERE item <= 15"))
    store.tidy()
    store.close()
    return files


@pytest.fixture
def doctor(cell_file, files):
    def run():
        rows = examine(cell_file, cell_file.with_name("no rig"), files)
        return next(row for row in rows if row["check"] == "records")

    return run


def waiting_ids(files):
    with reading(files.database) as database:
        return {row[0] for row in database.execute("SELECT id FROM outbox JOIN items ON number = item")}


@pytest.mark.parametrize("kind", HARMS)
def test_each_loss_fails_the_doctor_and_is_recovered_at_the_start_with_its_outbox(files, doctor, kind):
    before = list(read_journal(files.journal))
    harm(files, kind)
    assert doctor()["result"] == "failed"
    store = RecordStore(files, Storage(), hand_off=True)
    store.tidy()
    store.close()
    assert store.facts["halt"] == ["records_recovered", store.recovery]
    assert list(pickcell.read_records(files.database)) == list(read_journal(files.journal)) == before
    assert {f"item-{number}" for number in range(15, 20)} <= waiting_ids(files)
    assert "item-12" not in waiting_ids(files)
    assert doctor()["result"] == "warning"
    assert RecordStore(files, Storage(), hand_off=True).recovery is None


def test_a_damaged_database_is_kept_and_gives_up_what_the_journal_no_longer_has(files):
    files.journal.unlink()
    harm(files, "garbled")
    store = RecordStore(files, Storage(), hand_off=True)
    assert "19 records were recovered" in store.recovery
    assert "1 more are lost" in store.recovery
    assert len(list(files.database.parent.glob("records-damaged-*.db"))) == 1


def test_a_loss_is_noticed_after_the_journal_has_been_moved_away(files, doctor):
    files.journal.unlink()
    assert doctor()["result"] == "warning"
    harm(files, "restored")
    assert "holds 10 records, and has held 20" in doctor()["detail"]


def test_a_journal_alone_is_taken_in_and_posted_only_if_an_operator_says_so(files):
    files.watermark.unlink()
    harm(files, "deleted")
    files.journal.write_text(files.journal.read_text().replace("\n", "\r\n\0\0\0\r\n", 1), encoding="utf-8-sig")
    assert RecordStore(files, Storage(), hand_off=True).transact(backlog) == Backlog(0, 20)


def test_a_locked_database_fails_the_doctor(files, doctor):
    other = sqlite3.connect(files.database)
    other.execute("BEGIN IMMEDIATE")
    assert "another program has locked" in doctor()["detail"]
    other.close()


def test_the_command_says_what_is_wrong_and_mends_it(files, cli):
    harm(files, "restored")
    assert "lacks records" in cli("records", files.database).stderr
    harm(files, "damaged")
    done = cli("records", files.database)
    assert (done.returncode, "damaged" in done.stderr) == (2, True)
    assert "20 records were recovered" in cli("records", files.database, "--recover").stderr
    assert len(cli("records", files.database, "--json").rows) == 20


def test_a_file_that_is_no_journal_is_refused(tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"id": "a", "note": 1}\n')
    with pytest.raises(ConfigError, match="line 1 is not a record"):
        list(pickcell.read_records(tmp_path / "notes.jsonl"))
