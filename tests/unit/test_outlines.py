"""The geometry that works on masks, with exact masks in place of the network's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pickcell.config.rig import Rig
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.perception.detection.detector import Detector, Pose
from pickcell.perception.detection.empty_view import without_background
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.detection.footprints import Table
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.sunlight import without_edges_of_light
from pickcell.perception.detection.table_plane import without_flat_things
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.sizing import irregular
from pickcell.perception.sizing.edges import edge_images
from pickcell.perception.sizing.fit import refine
from pickcell.perception.sizing.guesses import best_yaw, guess
from pickcell.perception.sizing.irregular import measure_irregular
from pickcell.perception.sizing.model import box_between, cuboid_of
from pickcell.perception.sizing.overrun import runs_past_a_side
from pickcell.perception.sizing.solid import Solid, fit_solid
from pickcell_train.rendering import scenes
from pickcell_train.rendering.raycast import Item
from pickcell_train.rendering.shapes import Bag, Bottle

seeds = st.integers(0, 2**32)
WIDTH, HEIGHT = 640, 480


def maps_of(camera, points):
    hull = cv2.convexHull(np.round(4 * camera.project(points) + 1.5).astype(np.int32))
    fine = cv2.fillConvexPoly(np.zeros((4 * HEIGHT, 4 * WIDTH), np.uint8), hull, 255)
    item = cv2.resize(fine, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return Maps(item, 0 * item, (0, 0, WIDTH, HEIGHT))


def images_of(cameras, points):
    blank = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    views = [OutlinedView.cut_from(name, blank, [], maps_of(camera, points)) for name, camera in cameras.items()]
    return edge_images(cameras, views)


@given(st.integers(0, 3), st.booleans(), st.integers(0, 5), st.integers(0, 8))
def test_a_pose_is_undone_for_pictures_and_boxes_alike(turns, mirrored, row, column):
    pose, picture = Pose(64, turns, mirrored), np.zeros((6, 9))
    picture[row, column] = 1
    shown = pose.apply(picture)
    (y,), (x,) = shown.nonzero()
    box = np.array([x, y, x + 1, y + 1]) / (shown.shape[::-1] * 2)
    assert (pose.undo(shown) == picture).all()
    assert pose.undo_box(tuple(box)) == pytest.approx(np.array([column, row, column + 1, row + 1]) / (9, 6, 9, 6))


def test_an_outline_runs_along_the_edge_of_the_mask_in_the_frame():
    item = np.zeros((40, 50), np.uint8)
    item[10:30, 5:25] = 255
    outline = Maps(item, 0 * item, (100, 200, 200, 280)).outline
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx([109.5, 219.5, 149.5, 259.5])


@settings(max_examples=12)
@given(seeds)
def test_the_outlines_alone_give_a_box_and_its_footprint(seed):
    rng = np.random.default_rng(seed)
    cameras, box = scenes.random_cameras(rng, WIDTH, HEIGHT), scenes.random_cuboid(rng)
    images = images_of(cameras, box.corners())
    found = cuboid_of(guess(images, best_yaw(images))[1])
    assert np.linalg.norm(found.corners()[:, None] - box.corners(), axis=2).min(axis=1).max() < 0.008
    (footprint,) = Table(cameras, np.zeros(3), None).footprints({one.view.name: one.view.maps for one in images})
    assert np.linalg.norm(footprint - box.centre * (1, 1, 0), axis=1).min() < 0.01


def test_what_the_views_see_in_different_places_has_no_footprint():
    cameras = scenes.random_cameras(np.random.default_rng(0), WIDTH, HEIGHT)

    def footprints(**places):
        maps = {name: maps_of(cameras[name], Cuboid(x, 0, 0, 0.1, 0.1, 0.1).corners()) for name, x in places.items()}
        return Table(cameras, np.zeros(3), None).footprints(maps)

    assert footprints(top=-0.2, front=0, rear=0.2) == []
    assert len(footprints(top=0.2, front=0.2, rear=0.2)) == 1


@settings(max_examples=12)
@given(seeds, st.sampled_from([Bag(2), Bag(3.5), Bottle(), Bottle(neck=1)]))
def test_a_round_item_gets_the_smallest_box_within_its_sigma(seed, shape):
    rng = np.random.default_rng(seed)
    across = rng.uniform(0.07, 0.12)
    size = (across, across, 0.22) if isinstance(shape, Bottle) else rng.uniform((0.24, 0.14, 0.05), (0.3, 0.2, 0.12))
    box = Cuboid(*rng.uniform((-0.05, -0.05, 0), (0.05, 0.05, 3)), *size)
    images = images_of(scenes.random_cameras(rng, WIDTH, HEIGHT), Item(box, {}, "unknown", shape).points)
    found = measure_irregular(images, "polybag" if isinstance(shape, Bag) else "item")
    errors = np.abs(found.cuboid.size - box.size)
    assert errors.max() < 0.01
    assert (errors < 2.5 * np.array(found.sigma)).all()


@pytest.mark.parametrize("quarter_turned", [False, True])
def test_the_sigmas_stay_with_their_sides_when_the_solid_fits_badly(monkeypatch, quarter_turned):
    def unsure_of_the_length(*arguments, **options):
        shape = fit_solid(*arguments, **options).shape
        if quarter_turned:
            shape = shape._replace(yaw=shape.yaw + np.pi / 2, length=shape.width, width=shape.length)
        sigma = [0.009, 0, 0] if shape.length > shape.width else [0, 0.009, 0]
        return Solid(shape, np.array(sigma), rms_residual_m=0.004)

    monkeypatch.setattr(irregular, "fit_solid", unsure_of_the_length)
    cameras = scenes.random_cameras(np.random.default_rng(0), WIDTH, HEIGHT)
    bag = Item(Cuboid(0, 0, 0.5, 0.28, 0.16, 0.08), {}, "unknown", Bag(3.5))
    length_sigma, width_sigma, _ = measure_irregular(images_of(cameras, bag.points), "polybag").sigma
    assert length_sigma > 1.5 * width_sigma


@pytest.mark.parametrize(("x", "code"), [(0, "hand_in_zone"), (0.9, "no_item")])
def test_a_hand_counts_only_above_the_zone(monkeypatch, x, code):
    cameras, detector = scenes.random_cameras(np.random.default_rng(0), WIDTH, HEIGHT), Detector()
    points = Cuboid(x + 0.5, 0, 0, 1.2, 0.08, 0.04).corners() + np.array([0, 0, 0.2])
    frames = {name: np.full((HEIGHT, WIDTH, 3), 100 + number, np.uint8) for number, name in enumerate(cameras)}

    def glance(frame, *_):
        camera = list(cameras.values())[frame[0, 0, 0] - 100]
        maps = maps_of(camera, points)
        return replace(maps, hand=maps.item)

    monkeypatch.setattr(detector, "maps", glance)
    with pytest.raises(RefusalError) as refusal:
        ItemFinder(Rig(cameras, {}), detector)(frames)
    assert refusal.value.code == code


@pytest.fixture(scope="module")
def scene():
    """A box with a hard shadow towards -x."""
    rng = np.random.default_rng(1)
    room = replace(scenes.random_room(rng), to_lamp=np.array([0.6, 0, 0.8]), ambient=0.5, shadow_blur_m=0.002)
    cameras, item = scenes.random_cameras(rng, WIDTH, HEIGHT), scenes.make_item(rng, Cuboid(0, 0, 0, 0.3, 0.2, 0.15))
    frames = {name: scenes.photograph(rng, room, [item], camera)[0] for name, camera in cameras.items()}
    return cameras, item.cuboid, frames


def test_a_shadow_that_one_mask_took_in_is_taken_out(scene):
    cameras, box, frames = scene
    maps = {name: maps_of(camera, box.corners()) for name, camera in cameras.items()}
    true = maps["top"].mask.copy()
    shadow = maps_of(cameras["top"], Cuboid(-0.19, 0, 0, 0.1, 0.16, 0).corners()).item
    maps["top"] = replace(maps["top"], item=np.maximum(maps["top"].item, np.minimum(shadow, 200)))
    assert maps["top"].mask.sum() > 1.1 * true.sum()
    cleaned = without_flat_things(cameras, frames, maps)["top"].mask
    assert (cleaned != true).sum() < 0.02 * true.sum()


@pytest.mark.parametrize(("missed_m", "overruns"), [(0, False), (0.05, True)])
def test_a_box_whose_edges_go_on_is_too_short(scene, missed_m, overruns):
    cameras, box, frames = scene
    views = [
        OutlinedView.cut_from(name, frames[name], [], maps_of(one, box.corners())) for name, one in cameras.items()
    ]
    start = box_between(0, np.array([-0.15, -0.1, 0]), np.array([0.15 - missed_m, 0.1, 0.15]))
    assert runs_past_a_side(refine(edge_images(cameras, views), start)) == overruns


@pytest.mark.parametrize("stale", [False, True])
def test_the_empty_view_takes_a_fixture_out_of_the_mask_unless_it_is_stale(stale):
    rng = np.random.default_rng(0)
    empty = cv2.resize(rng.integers(60, 200, (40, 40, 1), np.uint8).repeat(3, axis=2), (120, 120))
    frame = empty // 2
    frame[:, :60] = 180
    maps = Maps(np.full((120, 120), 255, np.uint8), np.zeros((120, 120), np.uint8), (0, 0, 120, 120))
    if stale:
        empty = np.roll(empty, 20, axis=0)
    mask = without_background(frame, empty, maps).mask
    assert mask[:, :56].all()
    assert mask[:, 70:].mean() == pytest.approx(float(stale), abs=0.05)


@pytest.mark.parametrize(("lit_columns", "kept"), [(slice(None), False), (slice(30, 90), True)])
def test_a_seam_that_runs_on_across_the_table_is_the_edge_of_a_light(lit_columns, kept):
    frame, (item, seam) = np.full((120, 120, 3), 100, np.uint8), np.zeros((2, 120, 120), np.uint8)
    frame[:60, lit_columns] = 160
    item[30:90, 30:90] = seam[58:62, 30:90] = 255
    assert without_edges_of_light(frame, Maps(item, seam, (0, 0, 120, 120))).seam.any() == kept
