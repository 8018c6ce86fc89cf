from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickcell.datasets.photos import Photo
from pickcell.training import scenarios, search
from pickcell.training.augment import reframe
from pickcell.training.composer import Composer
from pickcell.training.recipe import Recipe

seeds = st.integers(0, 2**32)


def white_box():
    image = np.zeros((300, 400, 3), np.uint8)
    image[110:190, 150:260] = 255
    return image, np.array([[150, 110, 260, 190, 0.0]])


@given(seeds, st.floats(60, 260))
def test_a_box_follows_its_pixels(seed, span):
    recipe = Recipe(rotate_deg=30, shear_deg=15)
    window, (box,) = reframe(np.random.default_rng(seed), *white_box(), (240, 240), span, recipe)
    ys, xs = np.nonzero(window[..., 0] > 127)
    assert box[:4] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=2)


@given(seeds)
def test_boundary_synthesis_tiles_four_targets_around_one_point(seed):
    image, boxes = white_box()
    photo = Photo(Path("a"), "train", ["a"], boxes[:, :4] / (400, 300, 400, 300), cv2.imencode(".png", image)[1], image)
    compose = Composer([photo], [], ["a"], Recipe(side=128, boundary_share=1, scenario_share=0))
    canvas, tiles = compose(np.random.default_rng(seed))
    x, y = tiles[0, 2:4]
    np.testing.assert_allclose(
        tiles[:, :4], [[0, 0, x, y], [x, 0, 128, y], [0, y, x, 128], [x, y, 128, 128]], atol=1e-6
    )
    assert (canvas.min(axis=2) > 100).mean() > 0.95


def test_the_figures_of_a_known_image():
    stripes = np.zeros((200, 200, 3), np.uint8)
    stripes[:, ::2], stripes[:, 1::2] = (110, 70, 50), (90, 50, 30)
    measured = scenarios.measure([stripes])
    _, lightness, saturation = cv2.cvtColor(np.float32([[[100, 60, 40]]]) / 255, cv2.COLOR_RGB2HLS)[0, 0]
    assert (measured.lightness, measured.saturation) == pytest.approx((lightness, saturation), abs=0.002)
    assert measured.contrast == pytest.approx(20**2 / 2)


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_a_photo_takes_on_a_scenario(name):
    noise = np.random.default_rng(0).normal(0, 12, (200, 200, 1))
    wanted = scenarios.SCENARIOS[name]
    got = scenarios.measure([scenarios.convert((noise + np.array([150, 120, 100])).astype(np.uint8), wanted)])
    assert (got.lightness, got.saturation) == pytest.approx((wanted.lightness, wanted.saturation), abs=0.015)
    assert got.contrast == pytest.approx(wanted.contrast, rel=0.1)


def test_guided_crossover_climbs_a_slope_faster_than_plain():
    slope = np.array([3, -2, 1, 0, 0, 2, -1, 0, 0])

    def best(guided):
        runs = (search.evolve(slope.dot, population=8, generations=4, guided=guided, seed=seed) for seed in range(40))
        return np.mean([max(score for _, score in trials) for trials in runs])

    assert best(True) > best(False)


@given(st.lists(st.floats(0, 1), min_size=9, max_size=9))
def test_every_genome_is_a_valid_recipe(genome):
    recipe = search.express(np.array(genome), Recipe())
    assert Recipe.model_validate(recipe.model_dump()) == recipe
