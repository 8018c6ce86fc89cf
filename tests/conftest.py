import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from pickcell.config.cell import load_cell
from pickcell.config.rig_file import save_rig
from pickcell.config.services import Storage
from pickcell.core.barcode import Barcode
from pickcell.core.cuboid import Cuboid
from pickcell.core.measurement import Measurement
from pickcell.core.record import Inspection
from pickcell.records.store import Entry, RecordStore
from pickcell_train.rendering import scenes

ROOT = Path(__file__).parents[1]
# The other core runs the cell's tests, and PyTorch's threads crawl when they must share one.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cell_file():
    return ROOT / "config" / "suction_cell.yaml"


@pytest.fixture(scope="session")
def cell(cell_file):
    return load_cell(cell_file)


@pytest.fixture(scope="session")
def changer_cell(cell_file):
    return load_cell(cell_file.with_name("cell.yaml"))


@pytest.fixture(scope="session")
def carton():
    """A true box, a rig, and the rig's photos of that box."""
    rng, box = np.random.default_rng(11), Cuboid(0.02, -0.03, 0.6, 0.3, 0.2, 0.15)
    return box, *scenes.random_capture(rng, [scenes.make_item(rng, box)])


@pytest.fixture
def site(carton, tmp_path):
    """A folder with `rig/rig.yaml`, and that capture as `images/a_*.png`."""
    _, rig, images = carton
    save_rig(rig, tmp_path / "rig" / "rig.yaml")
    (tmp_path / "images").mkdir()
    for view, image in images.items():
        Image.fromarray(image).save(tmp_path / "images" / f"a_{view}.png", compress_level=1)
    return tmp_path


@pytest.fixture(scope="session")
def cli():
    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", "pickcell", *map(str, arguments)], capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        done.rows = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in arguments else None
        return done

    return run


@pytest.fixture(scope="session")
def inspected(cell):
    def make(goods="carton", texts=("PK1000",), size=(0.3, 0.2, 0.15), pose=(0, 0, 0.4)):
        codes = [Barcode(text, "Code128", np.zeros((4, 2)), "top") for text in texts]
        return Inspection("a", Measurement(Cuboid(*pose, *size), (0.001,) * 3), codes, cell.sorting.goods(goods, 0.9))

    return make


@pytest.fixture
def stocked(inspected, tmp_path):
    """Stores a placed item for each barcode text, and returns the database's path."""

    def store(texts, photos=None, storage=None, **fields):
        ledger = RecordStore(tmp_path / "records.jsonl", storage or Storage(), hand_off=True)
        for number, text in enumerate(texts):
            fate = {"outcome": "placed", "bin": "north", "outcome_reason": None, "time": datetime.now(UTC).isoformat()}
            record = inspected(texts=[text]).record() | {"id": f"item-{number}"} | fate | fields
            ledger.store(Entry(0, False, record), photos or {})
            ledger.tidy()
        ledger.close()
        return tmp_path / "records.db"

    return store
