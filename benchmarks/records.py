"""The page's answers at a million records: `python -m benchmarks.records OUT`."""

import http.client
import json
import time
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import typer

from pickcell.config.services import Page
from pickcell.inspector import Inspector
from pickcell.records.database import connect
from pickcell.web.gallery import Gallery
from pickcell.web.server import Controls, PageServer
from tests.support.stand import recorded

_EVERY_S = 5


def main(out: Path, count: int = 1_000_000) -> None:
    """None of the records has been sent, and each has a barcode."""
    out.mkdir(parents=True)
    rig, (frames,) = recorded(1)
    record = json.dumps(Inspector(rig)("", frames).record() | {"outcome": "placed", "bin": "north"})
    with connect(out / "records.db", create=True) as database:
        database.execute(
            """WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ?1)
            INSERT INTO items (id, time, outcome, read, record) SELECT n, ?2 + ?3 * n, 'placed', 1, ?4 FROM counter""",
            (count, time.time() - _EVERY_S * count, _EVERY_S, record),
        )
        database.execute("INSERT INTO codes SELECT printf('PK%08d', number * 7919 % 100000007), number FROM items")
        database.execute("INSERT INTO outbox (item) SELECT number FROM items")
    middle = time.strftime("%Y-%m-%d", time.localtime(time.time() - _EVERY_S * count / 2))
    searches = ["", "barcode=PK00007919", "barcode=PK", "barcode=none", f"until={middle}", "set_aside=on"]
    searches.append(f"barcode=PK&since=2000-01-01&until={middle}")
    page, controls = Page().model_copy(update={"port": 0}), cast(Controls, SimpleNamespace(state=dict))
    with PageServer(page, None, controls, Gallery(out / "records.db", rig)) as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        for path in ["/state", *(f"/search?{search}" for search in searches)]:
            started = time.perf_counter()
            connection.request("GET", path)
            found = json.load(connection.getresponse()).get("records", [])
            print(f"{path}: {1000 * (time.perf_counter() - started):.0f} ms, {len(found)} records")


if __name__ == "__main__":
    typer.run(main)
