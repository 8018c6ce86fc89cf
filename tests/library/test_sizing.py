from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pickcell.cuboid import Cuboid
from pickcell.inspection import Inspector
from pickcell.rendering import scenes
from pickcell.rig.files import VIEWS, Rig


def inspect(rig, images):
    return Inspector(rig)("a", images).record()


def sides(record):
    return np.array(list(record["size_mm"].values()))


@pytest.mark.parametrize(("seed", "yaw_deg"), list(enumerate([0, 17, 45, 90, -63])))
def test_a_box_is_measured_at_any_yaw_on_any_rig(seed, yaw_deg):
    rng = np.random.default_rng([5, seed])
    box = replace(scenes.random_cuboid(rng), yaw=np.radians(yaw_deg))
    record = inspect(*scenes.random_capture(rng, [scenes.make_item(rng, box)], 560, 420))
    assert record["status"] == "ok", record["reason"]
    np.testing.assert_allclose(sides(record), 1000 * box.size, atol=2)
    np.testing.assert_allclose([record["pose"]["x_mm"], record["pose"]["y_mm"]], 1000 * box.centre[:2], atol=2)
    assert abs((record["pose"]["yaw_deg"] - yaw_deg + 90) % 180 - 90) < 1
    assert -90 < record["pose"]["yaw_deg"] <= 90


@pytest.mark.parametrize("gain", [0.6, 1.3])
def test_another_exposure_gives_the_same_size(carton, gain):
    box, rig, images = carton
    exposed = {view: np.clip(image * gain, 0, 255).astype(np.uint8) for view, image in images.items()}
    np.testing.assert_allclose(sides(inspect(rig, exposed)), 1000 * box.size, atol=1.5)


def test_a_change_in_the_background_is_no_item(carton):
    box, rig, images = carton
    front = images["front"].copy()
    front[10:110, 5:45] = (200, 30, 30)
    np.testing.assert_allclose(sides(inspect(rig, images | {"front": front})), 1000 * box.size, atol=1.5)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("degrees", [0.1, 0.2, 1])
def test_a_bumped_camera_gives_no_wrong_size(carton, view, degrees):
    box, rig, images = carton
    turned = rig.cameras[view].table_from_camera @ Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    record = inspect(Rig(rig.cameras | {view: replace(rig.cameras[view], table_from_camera=turned)}, rig.empty), images)
    assert record["size_mm"] is None or np.abs(sides(record) - 1000 * box.size).max() < 5


def test_an_empty_table_is_empty(carton):
    _, rig, _ = carton
    assert (
        inspect(rig, {view: (image * 0.8).astype(np.uint8) for view, image in rig.empty.items()})["status"] == "empty"
    )


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("fault", ["frozen", "covered"])
def test_a_camera_that_misses_the_item_gives_neither_a_size_nor_an_empty_table(carton, view, fault):
    _, rig, images = carton
    record = inspect(rig, images | {view: rig.empty[view] * (fault == "frozen")})
    assert record["status"] in ("unreliable", "out_of_view")


@pytest.mark.parametrize(
    ("kind", "statuses"), [("pair", ["several"]), ("stack", ["several", "unreliable"]), ("blob", ["unreliable"])]
)
def test_what_is_not_one_box_gets_no_size(kind, statuses):
    rng = np.random.default_rng(3)
    record = inspect(*scenes.random_capture(rng, scenes.arrange(rng, kind), 560, 420))
    assert record["status"] in statuses
    assert record["reason"]
    assert record["size_mm"] is None


def test_a_box_over_the_edge_of_a_view_is_out_of_view():
    rng = np.random.default_rng(4)
    item = scenes.make_item(rng, Cuboid(0, 0.4, 1.4, 0.4, 0.2, 0.15))
    assert inspect(*scenes.random_capture(rng, [item], 560, 420))["status"] == "out_of_view"
