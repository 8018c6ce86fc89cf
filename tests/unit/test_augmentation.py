from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickcell_train.datasets.photos import Photo
from pickcell_train.training import scenarios, search
from pickcell_train.training.augment import Labelled, reframe
from pickcell_train.training.composer import Composer
from pickcell_train.training.recipe import Recipe
from pickcell_train.training.targets import Target, owners_of_outlines

seeds = st.integers(0, 2**32)


def white_box():
    image = np.zeros((300, 400, 3), np.uint8)
    image[110:190, 150:260] = 255
    return image, np.array([[150, 110, 260, 190, 0.0]])


@given(seeds, st.floats(60, 260))
def test_a_box_follows_its_pixels(seed, span):
    recipe = Recipe(rotate_deg=30, shear_deg=15)
    window, target = reframe(np.random.default_rng(seed), Labelled(*white_box()), (240, 240), span, recipe)
    (box,) = target.boxes
    ys, xs = np.nonzero(window[..., 0] > 127)
    assert box[:4] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=2)


@given(seeds, st.floats(150, 400))
def test_an_outline_follows_its_pixels_and_gives_the_box(seed, span):
    corners = np.array([[150, 110], [250, 125], [240, 185], [160, 190]])
    image = cv2.fillPoly(np.zeros((300, 400, 3), np.uint8), [corners], (255, 255, 255))
    photo = Labelled(image, white_box()[1], [corners + 0.5])
    window, target = reframe(np.random.default_rng(seed), photo, (240, 240), span, Recipe(rotate_deg=30))
    white, owned = window[..., 0] > 127, target.owners == 1
    assert (white & owned).sum() > 0.8 * (white | owned).sum()
    ys, xs = np.nonzero(white)
    assert target.boxes[0, :4] == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=3)


def test_a_seam_lies_only_where_two_items_meet():
    left = np.array([[10, 10], [30, 10], [30, 50], [10, 50]])
    _, seam, *_ = Target(np.zeros((0, 5)), owners_of_outlines([left, left + np.array([20, 0])], (64, 64))).maps()
    assert seam[8:22, 14:16].min() > 0.4
    assert not seam[:, :12].any()
    assert not seam[:, 18:].any()


@given(seeds)
def test_boundary_synthesis_tiles_four_targets_around_one_point(seed):
    image, boxes = white_box()
    photo = Photo(Path("a"), "train", ["a"], boxes[:, :4] / (400, 300, 400, 300), cv2.imencode(".png", image)[1], image)
    compose = Composer([photo], [], ["a"], Recipe(side=128, boundary_share=1, scenario_share=0, disturbed_share=0))
    canvas, target = compose(np.random.default_rng(seed))
    tiles = target.boxes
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


@pytest.mark.parametrize(("gene", "rate", "rotate_deg"), [(0, 0.0001, 0), (0.5, 0.000707, 7.5), (1, 0.005, 15)])
def test_a_gene_spans_its_settings_range(gene, rate, rotate_deg):
    recipe = search.express(np.full(9, gene), Recipe())
    assert (recipe.rate, recipe.rotate_deg) == (rate, rotate_deg)
