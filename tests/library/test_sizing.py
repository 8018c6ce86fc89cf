import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pickcell.cuboid import Cuboid
from pickcell.inspection import Inspector
from pickcell.rendering import scenes
from pickcell.rendering.shapes import Bag, Bottle, Worn
from pickcell.rig.files import Rig
from pickcell.rig.names import PAPER_CAMERAS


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


def test_a_refusal_keeps_no_image_alive(carton):
    rig = carton[1]
    images = {view: image.copy() for view, image in rig.empty.items()}
    top, inspection = weakref.ref(images["top"]), Inspector(rig)("a", images)
    images.clear()
    assert (inspection.status, top()) == ("empty", None)


def test_a_change_in_the_background_is_no_item(carton):
    box, rig, images = carton
    front = images["front"].copy()
    front[10:110, 5:45] = (200, 30, 30)
    np.testing.assert_allclose(sides(inspect(rig, images | {"front": front})), 1000 * box.size, atol=1.5)


@pytest.mark.parametrize("view", PAPER_CAMERAS)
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


@pytest.mark.parametrize("view", PAPER_CAMERAS)
@pytest.mark.parametrize("fault", ["frozen", "covered"])
def test_a_camera_that_misses_the_item_gives_neither_a_size_nor_an_empty_table(carton, view, fault):
    _, rig, images = carton
    record = inspect(rig, images | {view: rig.empty[view] * (fault == "frozen")})
    assert record["status"] in ("unreliable", "out_of_view")


@pytest.mark.parametrize("view", PAPER_CAMERAS)
def test_a_camera_that_moved_since_its_empty_view_is_named(carton, view):
    _, rig, images = carton
    record = inspect(rig, images | {view: np.roll(images[view], 12, axis=0)})
    assert (record["status"], record["reason"]) == (
        "unreliable",
        f"the {view} camera has moved since its empty view was taken",
    )


@pytest.fixture(scope="module")
def measured():
    """Photographs items on one rig, and gives their record."""
    rng = np.random.default_rng(7)
    room, cameras = scenes.random_room(rng), scenes.random_cameras(rng, 640, 480)

    def photos(items):
        return {
            view: scenes.photograph(np.random.default_rng(len(items)), room, items, camera)[0]
            for view, camera in cameras.items()
        }

    inspector = Inspector(Rig(cameras, photos([])))
    return lambda *items: inspector("a", photos(list(items))).record()


def carton_of(*box, **changes):
    return replace(scenes.make_item(np.random.default_rng(1), Cuboid(*box)), **changes)


def sticking_out_mm(item, record):
    pose = record["pose"]
    box = Cuboid(pose["x_mm"], pose["y_mm"], np.radians(pose["yaw_deg"]), *sides(record))
    return (np.abs((1000 * item.points - box.centre) @ box.rotation) - box.size / 2).max()


def test_a_worn_carton_gets_the_size_of_its_enclosing_box(measured):
    record = measured(carton_of(0, 0, 0.5, 0.3, 0.2, 0.15, shape=Worn(0.005, 0.0012 * (1 - np.eye(3)))))
    assert record["status"] == "ok"
    np.testing.assert_allclose(sides(record), [300, 200, 150], atol=2)


@pytest.mark.parametrize(("lift_mm", "status"), [(3, "ok"), (12, "irregular"), (50, "irregular")])
def test_a_lifted_flap_adds_to_the_height(measured, lift_mm, status):
    record = measured(item := carton_of(0, 0, 0.2, 0.3, 0.2, 0.15, flap=np.arcsin(lift_mm / 100)))
    assert record["status"] == status
    assert sticking_out_mm(item, record) < 2
    assert record["size_mm"]["height"] < 152 + 1.5 * lift_mm


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (Bag(), (0.25, 0.18, 0.12)),
        (Bag(3.5), (0.3, 0.2, 0.07)),
        (Bottle(), (0.08, 0.08, 0.25)),
        (Bottle(0), (0.25, 0.08, 0.08)),
    ],
)
def test_what_is_no_box_gets_a_box_that_contains_it(measured, shape, size):
    record = measured(item := scenes.make_blob(np.random.default_rng(2), Cuboid(0.03, -0.02, 0.7, *size), shape))
    assert record["status"] == "irregular"
    assert sticking_out_mm(item, record) < 1
    assert (sides(record) - 1000 * np.array(size) < 60).all()
    assert record["volumetric_kg"] > 0


@pytest.mark.parametrize(
    ("other", "lift"),
    [
        ((0, 0.2, 0, 0.2, 0.1, 0.1), 0),
        ((0.02, 0.15, 0, 0.2, 0.1, 0.1), 0),
        ((0, 0, 0.2, 0.2, 0.15, 0.1), 0.15),
        ((0, 0, 0, 0.18, 0.08, 0.025), 0.15),
    ],
    ids=["apart", "touching", "stacked", "inside the outline"],
)
def test_two_boxes_get_no_size(measured, other, lift):
    record = measured(carton_of(0, 0, 0, 0.3, 0.2, 0.15), carton_of(*other, lift=lift))
    assert (record["status"], record["size_mm"]) == ("several", None)
    assert record["reason"]


def test_an_envelope_is_out_of_range(measured):
    assert measured(carton_of(0, 0, 0.4, 0.3, 0.2, 0.008))["status"] == "out_of_range"


def test_a_box_over_the_edge_of_a_view_is_out_of_view():
    rng = np.random.default_rng(4)
    item = scenes.make_item(rng, Cuboid(0, 0.4, 1.4, 0.4, 0.2, 0.15))
    assert inspect(*scenes.random_capture(rng, [item], 560, 420))["status"] == "out_of_view"
