"""The shipped models and the readers on the test sets in `../shared/data` hold the figures of docs/accuracy.md."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from pickcell.core.images import read_image
from pickcell.perception.goods.classifier import Classifier
from tests.support.scoring import score_barcodes, score_cartons, score_triplets
from tests.support.sizes import errors_mm, measure_sites

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the test sets in ../shared/data are not here")

# Other processors round differently, which can move a size a little, and flip an item that is at a threshold.
SLACK_ITEMS = 1
SLACK_MM = 0.2
SLACK_PERCENT = 0.01
SLACK_AP = 0.002
"""About one carton of the 760."""
SLACK_GOODS = 3
"""The large model computes in 8 bits, so a rounding moves its scores more."""
SOFT_KINDS = ("product", "polybag", "envelope")


@pytest.mark.parametrize(
    ("name", "boxes", "other_scenes", "codes", "worst_mm", "mean_percent"),
    [("seed", 14, 10, 0, 0.9, 0.12), ("hires", 3, 0, 3, 0.1, 0.01)],
)
def test_triplets(name, boxes, other_scenes, codes, worst_mm, mean_percent):
    score = score_triplets(DATA / "triplets" / name)
    assert (score["boxes"], score["accepted"]) == (boxes, boxes)
    assert (score["other_scenes"], score["other_scenes_right"]) == (other_scenes, other_scenes)
    assert (score["codes_read"], score["codes_wrong"]) == (codes, 0)
    assert score["worst_error_mm"] <= worst_mm + SLACK_MM
    assert score["mean_error_percent"] <= mean_percent + SLACK_PERCENT
    sides = 3 * boxes
    assert round(sides * score["within_two_sigma"]) >= sides - SLACK_ITEMS


@pytest.mark.parametrize(("empty_views", "soft_measured"), [(True, 22), (False, 20)])
def test_real_light(empty_views, soft_measured):
    sites = [DATA / "traced" / name for name in ("matt", "steel", "daylight", "twins")]
    counts = Counter()
    statuses = defaultdict(list)
    errors = defaultdict(list)
    for kind, truth, result in measure_sites(sites, empty_views):
        group = "soft" if kind in SOFT_KINDS else kind
        if truth["scene"] == "several":
            group = "pair"
        counts[group] += 1
        statuses[group].append(result.status)
        if result.measurement:
            error = errors_mm(truth, result.measurement).max()
            errors[group].append(error)
            assert result.measurement.irregular or error <= 5

    assert counts == {"carton": 18, "product_box": 12, "soft": 24, "pair": 12}
    assert set(statuses["pair"]) == {"several"}
    assert (len(errors["carton"]), len(errors["product_box"])) == (18, 12)
    assert len(errors["soft"]) >= soft_measured - SLACK_ITEMS
    assert max(errors["carton"]) <= 1.8 + SLACK_MM
    assert max(errors["product_box"]) <= 4.2 + SLACK_MM
    assert max(errors["soft"]) <= 8.7 + SLACK_MM


def test_cartons():
    score = score_cartons(DATA / "cartons")
    assert (score["photos"], score["objects"]) == (91, 760)
    assert score["ap50"] >= 0.818 - SLACK_AP
    assert score["ap50_95"] >= 0.609 - SLACK_AP


@pytest.mark.parametrize(
    ("name", "photos", "read"), [("artelab_sharp", 102, 101), ("artelab_blurred", 86, 86), ("symbologies", 84, 84)]
)
def test_barcodes(name, photos, read):
    score = score_barcodes(DATA / "barcodes" / name)
    assert (score["photos"], score["wrong"]) == (photos, 0)
    assert score["read"] >= read - SLACK_ITEMS


def test_goods_in_catalogue_photos():
    classify = Classifier()
    answers = [(path.parent.name, classify([read_image(path)]).name) for path in sorted(DATA.glob("goods/*/*.jpg"))]
    right = Counter(name for truth, name in answers if name == truth != "unknown")
    wrong = [name for truth, name in answers if name not in (truth, "unknown")]
    assert right.total() >= 101 - SLACK_GOODS
    assert len(wrong) <= 2 + SLACK_GOODS
    assert len(right) == 9


def test_goods_in_the_cells_own_views(cli):
    scans = csv.DictReader((DATA / "scans/index.csv").read_text().splitlines())
    class_of = {row["name"]: row["likely_class_model_labelled"] for row in scans}
    site = DATA / "traced/daylight"
    records = cli("inspect", "--rig", site / "rig/rig.yaml", site / "images", "--json").rows
    named = {record["id"]: record["goods"] for record in records}
    single = [row for row in csv.DictReader((site / "truth.csv").read_text().splitlines()) if row["kind"] != "several"]
    missed = [named[row["id"]] for row in single if named[row["id"]] != class_of.get(row["product"], row["kind"])]
    assert len(single) == 18
    assert len(missed) <= 1 + SLACK_ITEMS
    assert set(missed) <= {"unknown"}
