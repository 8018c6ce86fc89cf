from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pickcell.config.rig import Rig, SizeRange, Zone
from pickcell.config.rig_file import load_rig, save_rig
from pickcell.core.camera import Camera
from pickcell.core.errors import BadInputError, ConfigError
from pickcell.perception.capture_files import file_of_each, find_captures


def camera(position, target=(0, 0, 0.1), focal_px=90):
    position, target = np.array(position, float), np.array(target, float)
    return Camera.looking_at(position, target, np.array([0.1, 1, 0.3]), width=64, height=48, focal_px=focal_px)


SIDES = {"north_east": camera((1, 1, 0.5)), "Cam-2": camera((-1, 0, 0.9)), "rig": camera((0, 0.1, 1.5))}
READERS = {"below": camera((0.2, 0, -0.5), (0.2, 0, 0)), "7": camera((0.6, 0, 0.3), (0, 0.1, 0.35), 400)}


def edited(tmp_path, edit, cameras=SIDES):
    save_rig(Rig(cameras, {}), path := tmp_path / "rig.yaml")
    content = yaml.safe_load(path.read_text())
    edit(content)
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return load_rig(path)


def test_a_rig_of_any_cameras_is_loaded_as_it_was_saved(tmp_path):
    empty = {"Cam-2": np.full((48, 64, 3), 90, np.uint8)}
    rig = Rig(READERS | SIDES, empty, zone=Zone((-0.4, 0.35), (-0.3, 0.3)), size_range=SizeRange(0.03, 0.001, 0.8))
    save_rig(rig, tmp_path / "rig.yaml")
    loaded = load_rig(tmp_path / "rig.yaml")
    assert list(loaded.cameras) == ["below", "7", "north_east", "Cam-2", "rig"]
    assert loaded.measuring == ["rig", "Cam-2", "north_east"]
    assert list(loaded.empty) == ["Cam-2"]
    assert (loaded.zone, loaded.size_range, loaded.digest) == (rig.zone, rig.size_range, rig.digest)
    assert len({rig.digest, Rig(rig.cameras, empty).digest, Rig(rig.cameras, empty, zone=rig.zone).digest}) == 3


@given(st.permutations(list((SIDES | READERS).items())))
def test_cameras_that_only_read_labels_leave_the_focus_alone(cameras):
    rig = Rig(dict(cameras), {})
    assert rig.measuring == ["rig", "Cam-2", "north_east"]
    np.testing.assert_allclose(rig.focus, (0, 0, 0.1), atol=1e-9)
    assert rig.digest == Rig(SIDES | READERS, {}).digest


def test_parallel_cameras_look_at_the_table_between_them():
    rig = Rig({"a": camera((0.9, 0, 1.5), (0.899, 0, 0)), "b": camera((1.1, 0, 1.5), (1.101, 0, 0))}, {})
    assert len(rig.measuring) == 2
    np.testing.assert_allclose(rig.focus, (1, 0, 0), atol=1e-3)


def test_top_front_and_rear_keep_their_order_and_their_hash(tmp_path):
    cameras = dict(zip(("rear", "Top", "front"), SIDES.values(), strict=True))
    save_rig(Rig(cameras, dict.fromkeys(cameras, np.zeros((48, 64, 3), np.uint8))), path := tmp_path / "rig.yaml")
    path.write_text(path.read_text() + "zone: A3\narranged_by: [Ann]\ncalibrated_on: 2025-01-01\n")
    assert list(load_rig(path).cameras) == ["top", "front", "rear"]
    assert load_rig(path).digest == "c2d681dc671720bf"  # as version 0.1.0 gives it


@pytest.mark.parametrize(
    ("where", "key", "value", "message"),
    [
        ("rig", "emtpy", "x", "emtpy is not a known key: is it empty"),
        ("rig", "background", "x.JPG", "is it empty"),
        ("rig", "zone_mm", {}, "belongs to the whole rig"),
        (None, "zone", {}, "is it zone_mm"),
        (None, "size_range", {}, "is it range_mm"),
        (None, "side", {"camera_info": "a.yaml"}, "side is a camera"),
        (None, "zone_mm", {"x": [-0.4, 0.4], "y": [-300, 300]}, "zone_mm.x: .* millimetres"),
        (None, "zone_mm", {"x": [3000, 4000], "y": [-300, 300]}, "too few cameras .* middle of zone_mm"),
        (None, "range_mm", {"longest": 1.2}, "longest must be more"),
        (None, "range_mm", {"shortest": 5}, "shortest is not a known key"),
    ],
)
def test_a_misspelt_or_misplaced_setting_is_refused(tmp_path, where, key, value, message):
    with pytest.raises(ConfigError, match=message):
        edited(tmp_path, lambda file: (file["cameras"][where] if where else file).update({key: value}))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a"], "2 to 8 cameras, not 1"),
        ("abcdefghi", "2 to 8 cameras, not 9"),
        (["a", "../b"], "cannot name a camera"),
        (["a", "<b>"], "cannot name a camera"),
        (["a-b", "A_b"], "too alike"),
    ],
)
def test_unusable_camera_names_are_refused(tmp_path, names, message):
    with pytest.raises(ConfigError, match=message):
        edited(tmp_path, lambda file: file.update(cameras=dict.fromkeys(names, file["cameras"]["rig"])))


def test_one_camera_above_the_table_is_too_few(tmp_path):
    with pytest.raises(ConfigError, match="too few cameras above the table"):
        edited(tmp_path, len, {"above": SIDES["rig"], "below": READERS["below"]})


def test_ids_and_camera_names_may_have_underscores(tmp_path, caplog):
    cameras = ["left", "top_left"]
    for name in ("a_1_LEFT.png", "a_1_top_left.jpg", "b_top_left.png", "c-left.png"):
        (tmp_path / name).touch()
    captures = find_captures(tmp_path, cameras)
    assert list(captures) == ["a_1", "b"]
    assert "c-left.png" in caplog.text
    files = {view: path.relative_to(tmp_path) for view, path in file_of_each(cameras, captures["a_1"]).items()}
    assert files == {"left": Path("a_1_LEFT.png"), "top_left": Path("a_1_top_left.jpg")}
    with pytest.raises(BadInputError, match=r"b_left\.png: the left image is missing"):
        file_of_each(cameras, captures["b"])
