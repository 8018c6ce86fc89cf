from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pickcell_train.rendering import scenes
from tests.support.sites import corner_site, in_corner

BOXES = {
    "a": in_corner(0.31, 0.2, 0.12),
    "b": in_corner(0.15, 0.26, 0.22),
    "c": replace(in_corner(0.31, 0.2, 0.12), y=-0.125),
    "d": replace(in_corner(0.31, 0.2, 0.12), x=-0.18),
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("ratio"), np.random.default_rng(3)
    room, frame, cameras = corner_site(rng, 800, 600)
    for name, box in {"setup/empty": None, "setup/standard": in_corner(0.08, 0.08, 0.08), **BOXES}.items():
        items = frame + ([scenes.make_item(rng, box)] if box else [])
        (folder / name).parent.mkdir(exist_ok=True)
        for view, camera in cameras.items():
            Image.fromarray(scenes.photograph(rng, room, items, camera)[0]).save(folder / f"{name}_{view}.bmp")
    return folder


def test_one_capture_of_a_standard_part_measures_boxes_in_the_corner_and_no_others(cli, photos, tmp_path):
    made = cli("calibrate", "ratio", photos / "setup", "--size-mm", "80x80x80", "--corner", "Right", "--out", tmp_path)
    assert made.returncode == 0, made.stderr
    rows = cli("inspect", "--rig", tmp_path / "rig.yaml", photos, "--json").rows
    assert [row["status"] for row in rows] == ["ok", "ok", "out_of_range", "out_of_range"]
    for row in rows[:2]:
        box = BOXES[row["id"]].canonical()
        np.testing.assert_allclose(list(row["size_mm"].values()), 1000 * box.size, rtol=0.025)
        np.testing.assert_allclose([row["pose"]["x_mm"], row["pose"]["y_mm"]], 1000 * box.centre[:2], atol=5)
    assert "corner" in rows[2]["reason"]


@pytest.mark.parametrize(
    ("folder", "size", "cause"), [("setup", "80x60x80", "check --size-mm"), (".", "80x80x80", "empty_top")]
)
def test_a_wrong_setup_is_refused(cli, photos, tmp_path, folder, size, cause):
    done = cli("calibrate", "ratio", photos / folder, "--size-mm", size, "--corner", "right", "--out", tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
