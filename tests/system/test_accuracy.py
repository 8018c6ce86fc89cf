"""The shipped models and the readers on the test sets in `../shared/data`."""

from collections import defaultdict
from pathlib import Path

import pytest

from tests.support.scoring import score_barcodes, score_cartons, score_triplets
from tests.support.sizes import errors_mm, measure_sites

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


@pytest.mark.parametrize("empty_views", [True, False])
def test_real_light(empty_views):
    results = measure_sites([DATA / "traced" / name for name in ("matt", "steel", "daylight", "twins")], empty_views)
    errors = defaultdict(list)
    for kind, truth, result in results:
        if truth["scene"] == "several":
            assert result.status == "several"
        elif result.measurement:
            errors[kind].append(errors_mm(truth, result.measurement).max())
            assert errors[kind][-1] <= (20 if result.measurement.irregular else 5)
    assert sum(error <= 2 for error in errors["carton"]) == 18
    assert sum(error <= 5 for error in errors["product_box"]) >= 11
    assert sum(error <= 10 for kind in ("product", "polybag", "envelope") for error in errors[kind]) >= 20


def test_cartons():
    assert score_cartons(DATA / "cartons")["ap50"] >= 0.8


@pytest.mark.parametrize("name", ["artelab_sharp", "artelab_blurred", "symbologies"])
def test_barcodes(name):
    score = score_barcodes(DATA / "barcodes" / name)
    assert score["pickcell_read"] >= score["zxing_read"] > 0
    assert score["pickcell_wrong"] == 0
