"""The shipped models and the readers on the test sets in `../shared/data`."""

from pathlib import Path

import pytest

from benchmarks.scoring import score_barcodes, score_cartons, score_triplets

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the test sets in ../shared/data are not here")


@pytest.mark.parametrize(("name", "accepted", "read"), [("seed", 14, 0), ("hires", 3, 3)])
def test_triplets(name, accepted, read):
    score = score_triplets(DATA / "triplets" / name)
    assert score["accepted"] >= accepted
    assert score["worst_error_mm"] < 2
    assert score["codes_read"] >= read
    assert score["other_scenes_right"] == score["other_scenes"]
    assert score["codes_wrong"] == 0


def test_cartons():
    assert score_cartons(DATA / "cartons")["ap50"] >= 0.79


@pytest.mark.parametrize("name", ["artelab_sharp", "artelab_blurred", "symbologies"])
def test_barcodes(name):
    score = score_barcodes(DATA / "barcodes" / name)
    assert score["pickcell_read"] >= score["zxing_read"] > 0
    assert score["pickcell_wrong"] == 0
