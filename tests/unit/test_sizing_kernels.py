"""The size stage's compiled loops, each against OpenCV, SciPy or plain linear algebra."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import least_squares
from scipy.signal import find_peaks
from scipy.spatial import HalfspaceIntersection
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from pickcell.core.cuboid import Cuboid
from pickcell.perception.detection import polyhedron
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.sizing import cholesky, flap
from pickcell.perception.sizing.edges import edge_images
from pickcell.perception.sizing.face_moves import MoveScores, highest_peaks
from pickcell.perception.sizing.least_squares import NormalEquations
from pickcell.perception.sizing.levenberg_marquardt import minimise
from pickcell.perception.sizing.model import Edges
from pickcell.perception.sizing.peaks import best_peaks, offsets_for
from pickcell.perception.sizing.profiles import Profiles, visible_edges
from pickcell.perception.sizing.quantiles import percentile
from pickcell.perception.sizing.rectify import Rectification
from pickcell.perception.sizing.robust_fit import robust_fit
from pickcell.perception.sizing.silhouettes import Silhouette
from pickcell.perception.sizing.slices import Shape, slices_of, support
from pickcell_train.rendering import scenes

WIDTH, HEIGHT = 640, 480


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def directions(rng, count):
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def images_of(rng, box):
    """Of a bright silhouette on a dark table, with soft edges."""
    cameras = scenes.random_cameras(rng, WIDTH, HEIGHT)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    views = []
    for name, camera in cameras.items():
        silhouette = Silhouette(camera.project(box.corners()).astype(np.float32))
        inside = ndtr(-silhouette.outside_px(np.dstack([x, y])))
        item = np.rint(255 * inside).astype(np.uint8)
        frame = np.rint(40 + inside[..., None] * (200, 150, 100)).astype(np.uint8)
        views.append(OutlinedView.cut_from(name, frame, [], Maps(item, 0 * item, (0, 0, WIDTH, HEIGHT))))
    return edge_images(cameras, views)


def test_a_percentile_is_numpys(rng):
    values = rng.normal(size=(4, rng.integers(1, 30)))
    for percent in (0, 15, 50, 100):
        np.testing.assert_allclose(percentile(values, percent), np.percentile(values, percent, axis=1))


def test_cholesky_solves_as_numpy_does(rng):
    size = rng.integers(1, 22)
    roots = rng.normal(size=(3, size, size))
    matrices, diagonal, right_sides = roots @ roots.swapaxes(1, 2), rng.random(size), rng.normal(size=(3, size))
    expected = np.linalg.solve(matrices + np.diag(diagonal), right_sides[..., None])[..., 0]
    np.testing.assert_allclose(cholesky.solve(np.tril(matrices), diagonal, right_sides), expected, atol=1e-9)


def test_the_normal_equations_are_those_of_the_full_covariance(rng):
    jacobian, residuals = rng.normal(size=(6, 8, 5)), rng.normal(size=(6, 8))
    weights, bias_variance = rng.uniform(0.01, 100, (6, 8)), rng.random(6)
    covariance = block_diag(*(np.diag(1 / row) + bias for row, bias in zip(weights, bias_variance, strict=True)))
    rows = np.column_stack([jacobian.reshape(-1, 5), residuals.ravel()])
    expected = rows.T @ np.linalg.solve(covariance, rows)

    found = NormalEquations.of(SimpleNamespace(jacobian=jacobian, residuals=residuals), weights, bias_variance)
    np.testing.assert_allclose(found.information, expected[:-1, :-1])
    np.testing.assert_allclose([*found.right_side, found.chi_square], expected[-1])
    assert found.bias_inflation.prod() == pytest.approx(np.linalg.det(covariance) * weights.prod())


def test_the_robust_fit_ends_at_the_least_cauchy_loss(rng):
    shared, own = rng.normal(size=(40, 4)).clip(0), rng.normal(size=(40, 2, 3))
    right_side = shared @ rng.normal(size=4) + 0.1 * rng.standard_cauchy(40)
    solutions, losses = robust_fit(shared, own, right_side, (0.5,) * 60, damping=0.0)
    for problem, (solution, loss) in enumerate(zip(solutions, losses, strict=True)):
        matrix = np.hstack([shared, own[..., problem]])
        expected = least_squares(lambda x, a=matrix: a @ x - right_side, solution, loss="cauchy", f_scale=0.5)
        np.testing.assert_allclose(solution, expected.x, atol=1e-4)
        assert loss == pytest.approx(2 * expected.cost / 0.5**2)


def test_the_bounded_solver_finds_scipys_minimum(rng):
    matrix, target = rng.normal(size=(30, 6)), 2 * rng.normal(size=30)
    low, high = np.array([-np.inf, -np.inf, 0, 0, -0.1, -0.1]), np.array([np.inf, 0, np.inf, 1, 0.1, 0.1])

    def linearise(x):
        return np.sinh(matrix @ x) - target, np.cosh(matrix @ x)[:, None] * matrix

    found = minimise(linearise, np.zeros(6), low, high, np.ones(6))
    expected = least_squares(lambda x: linearise(x)[0], found.parameters, bounds=(low, high))
    assert ((low <= found.parameters) & (found.parameters <= high)).all()
    assert found.cost == pytest.approx(expected.cost, rel=0.003)


def test_a_polyhedron_has_qhulls_vertices(rng):
    # Many of its planes meet in one corner.
    normals = np.vstack([directions(rng, 40), np.eye(3), -np.eye(3)])
    distances = (normals @ directions(rng, 30).T).max(axis=1)
    expected = HalfspaceIntersection(np.column_stack([normals, -distances]), np.zeros(3)).intersections
    apart = cdist(polyhedron.vertices(normals, distances, radius_m=10), expected)
    assert max(apart.min(axis=0).max(), apart.min(axis=1).max()) < 1e-6

    given_twice = polyhedron.vertices(np.vstack([normals, normals]), np.tile(distances, 2), radius_m=10)
    probes = directions(rng, 200).T
    np.testing.assert_allclose((given_twice @ probes).max(axis=0), (expected @ probes).max(axis=0), atol=1e-6)


@pytest.mark.parametrize(("height", "empty"), [(1e-4, False), (-1e-4, True), (np.nan, True)])
def test_a_polyhedron_is_empty_once_two_planes_have_passed_each_other(height, empty):
    normals = np.vstack([np.eye(3), -np.eye(3)])
    assert polyhedron.is_empty(normals, np.array([1, 1, height, 1, 1, 0]), radius_m=10) == empty


def test_a_stack_of_slices_reaches_as_far_as_its_furthest_point(rng):
    low = Shape(-1, -1, -3, 0.05, 0.05, 0.01, 0, 0, 0, 0.1, 1.1, 1.1)
    high = Shape(1, 1, 3, 0.4, 0.4, 0.3, 1, 1, 1, 2, 2.2, 2.2)
    first = rng.uniform(low, high)
    shapes = np.vstack([first, first + 1e-4 * np.eye(len(first))])
    normals = directions(rng, 50)
    angles = np.linspace(0, 2 * np.pi, 1000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for row, reach, *slices in zip(shapes, support(shapes, normals).reach, *slices_of(shapes), strict=True):
        box = Cuboid(*row[:6])
        points = []
        for height, size, roundness in zip(*slices, strict=True):
            exponent = roundness / (roundness - 1)
            outline = circle / np.linalg.norm(circle, exponent, axis=1, keepdims=True)
            points.append(box.place(np.column_stack([size * outline / 2, np.full(len(angles), height / box.height)])))
        np.testing.assert_allclose(reach, (np.vstack(points) @ normals.T).max(axis=0), atol=2e-5)


def test_the_depth_in_a_silhouette_is_opencvs(rng):
    silhouette = Silhouette(rng.uniform(0, 100, (8, 2)).astype(np.float32))
    pixels = rng.uniform(0, 100, (200, 2))
    depths = np.array([cv2.pointPolygonTest(silhouette.polygon, pixel, True) for pixel in pixels.tolist()])
    found = silhouette.outside_px(pixels)
    np.testing.assert_allclose(found[depths > 0], -depths[depths > 0], atol=1e-3)
    assert (found[depths < 0] > 0).all()


def test_the_highest_peaks_are_scipys(rng):
    values = rng.normal(size=(30, 7)).astype(np.float32)
    for row, indices, peaks in zip(values, *highest_peaks(values, 3), strict=True):
        expected = sorted(find_peaks(np.pad(row, 1, constant_values=-9))[0] - 1, key=lambda index: -row[index])
        assert indices.tolist() == [*expected, expected[0], expected[0]][:3]
        assert (peaks == row[indices]).all()


def test_moving_two_faces_moves_their_edge_as_the_camera_sees_it(rng):
    box = Cuboid(0, 0, 0, *rng.uniform(0.1, 0.3, 3))
    camera = rng.uniform((0.5, -1, 0.6), 1.5)
    edges = Edges.seen_from(camera[None], box, np.zeros(1))
    (row,) = np.flatnonzero((edges.midpoints == (1, 0, 1)).all(axis=1))
    # Each score is its own offset in pixels of 1 mm.
    ramps = np.tile(np.arange(-50, 51, dtype=np.float32), (len(edges.views), 1))
    scores = MoveScores(edges, np.full(len(ramps), 0.001), ramps)
    outward, upward = rng.uniform(-0.02, 0.02, 2).astype(np.float32)

    sight = edges.to_camera[row]
    moved_sight = sight - (outward, 0, upward)
    expected_m = -(moved_sight @ edges.across[row]) * (sight @ sight) / (moved_sight @ sight)
    found = scores.table((0, 1), (2, 1), np.float32([[outward, 1e-3, np.nan, 1e30]]), np.float32([[upward]]))
    assert found[0, 0, 0] == pytest.approx(1000 * expected_m, abs=1e-3)
    assert (np.abs(found) <= 50).all()


def test_a_rectified_pixel_is_where_the_camera_projects_it(rng):
    box = Cuboid(0, 0, rng.uniform(0, 3), 0.2, 0.15, 0.1)
    half_along, half_down, _ = (box.rotation * box.size / 2).T
    rows, columns = np.linspace(0, 1, 23), rng.random(31)
    rectification = Rectification(box.centre, half_down, half_along, 17, rows, columns)
    points = box.centre + (2 * rows[:, None, None] - 1) * half_down + np.outer(2 * columns - 1, half_along)
    for image in images_of(rng, box):
        np.testing.assert_allclose(
            rectification.pixels_in(image), image.from_frame(image.camera.project(points)), atol=0.05
        )


def test_the_peaks_show_how_far_a_silhouette_is_from_the_box(rng):
    box = Cuboid(0, 0, rng.uniform(0, 3), 0.25, 0.2, 0.15)
    images = images_of(rng, box)
    edges, _ = visible_edges(images, box)
    # Where a face is seen almost edge-on, the silhouette's blur reaches its other edge.
    edges = edges.only(edges.on_silhouette & (edges.clearance_m > 0.02))
    displacements = rng.uniform(-1.5, 1.5, (len(edges.views), 8))
    profiles = Profiles(images, edges, offsets_for(2.5), displacements)
    peaks = best_peaks(profiles, 2.5)
    assert np.abs(peaks.positions + displacements).mean() < 0.1
    assert (peaks.relative_gradient < 0).all()
    item = profiles.item_probability()
    assert item[..., 0].min() > 0.5 > item[..., -1].max()


@pytest.mark.parametrize("x", [3, 1e9, np.nan])
def test_a_box_far_outside_the_images_shows_no_edges(x):
    images = images_of(np.random.default_rng(0), Cuboid(0, 0, 0.4, 0.25, 0.2, 0.15))
    edges, _ = visible_edges(images, Cuboid(x, 0, 0, 0.25, 0.2, 0.15))
    assert not best_peaks(Profiles(images, edges, offsets_for(2)), 2).gradient.any()


def test_an_upright_flap_stands_over_its_hinge():
    # For this depth, a power and a product round to different squares.
    depth = 0.2310526093463371
    lid = SimpleNamespace(box=Cuboid(0, 0, 0, 0.6, 2 * depth, 0.2))
    (wedge,) = flap._wedges(lid, (1, 1), np.array([depth]))
    np.testing.assert_allclose(wedge[2:4], [(0.3, depth, depth), (-0.3, depth, depth)])
