"""The geometry that works on masks, with exact masks in place of the network's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pickcell.cuboid import Cuboid
from pickcell.detection.detector import Detector, Pose
from pickcell.detection.finder import ItemFinder
from pickcell.detection.footprints import Table
from pickcell.detection.maps import Maps
from pickcell.detection.views import OutlinedView
from pickcell.errors import RefusalError
from pickcell.rendering import scenes
from pickcell.rendering.raycast import Item
from pickcell.rendering.shapes import Bag, Bottle
from pickcell.rig.files import Rig
from pickcell.sizing.edges import edge_images
from pickcell.sizing.guesses import best_yaw, guess
from pickcell.sizing.irregular import measure_irregular
from pickcell.sizing.model import cuboid_of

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
    places = {"top": -0.2, "front": 0, "rear": 0.2}
    maps = {name: maps_of(cameras[name], Cuboid(x, 0, 0, 0.1, 0.1, 0.1).corners()) for name, x in places.items()}
    assert Table(cameras, np.zeros(3), None).footprints(maps) == []


@settings(max_examples=12)
@given(seeds, st.sampled_from([Bag(2), Bag(3.5), Bottle(), Bottle(neck=1)]))
def test_a_round_item_gets_the_smallest_box_within_its_sigma(seed, shape):
    rng = np.random.default_rng(seed)
    across = rng.uniform(0.07, 0.12)
    size = (across, across, 0.22) if isinstance(shape, Bottle) else rng.uniform((0.24, 0.14, 0.05), (0.3, 0.2, 0.12))
    box = Cuboid(*rng.uniform((-0.05, -0.05, 0), (0.05, 0.05, 3)), *size)
    images = images_of(scenes.random_cameras(rng, WIDTH, HEIGHT), Item(box, {}, "unknown", shape).points)
    found = measure_irregular(images, "item")
    errors = np.abs(found.cuboid.size - box.size)
    assert errors.max() < 0.01
    assert (errors < 2.5 * np.array(found.sigma)).all()


@pytest.mark.parametrize(("x", "code"), [(0, "hand_in_zone"), (0.9, "no_item")])
def test_a_hand_counts_only_above_the_zone(monkeypatch, x, code):
    cameras, detector = scenes.random_cameras(np.random.default_rng(0), WIDTH, HEIGHT), Detector()
    points = Cuboid(x, 0, 0, 0.2, 0.08, 0.04).corners() + np.array([0, 0, 0.2])
    frames = {name: np.full((HEIGHT, WIDTH, 3), 100 + number, np.uint8) for number, name in enumerate(cameras)}

    def glance(frame, *_):
        camera = list(cameras.values())[frame[0, 0, 0] - 100]
        maps = maps_of(camera, points)
        return replace(maps, hand=maps.item)

    monkeypatch.setattr(detector, "maps", glance)
    with pytest.raises(RefusalError) as refusal:
        ItemFinder(Rig(cameras, {}), detector)(frames)
    assert refusal.value.code == code
