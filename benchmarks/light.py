"""The size figures outside the laboratory, in docs/accuracy.md: `./run python -m benchmarks.light --help`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from scipy.spatial.transform import Rotation

from benchmarks.scoring import SIDES, read_truth, status_for
from benchmarks.sizing import Sizer
from pickcell.arrays import Array, Image
from pickcell.cuboid import Cuboid
from pickcell.records import Inspection
from pickcell.rig.camera import Camera
from pickcell.rig.captures import find_captures, read_capture
from pickcell.rig.files import Rig, load_rig
from pickcell.sizing.measurement import Measurement
from pickcell.training.disturbances import with_dust

app = typer.Typer(add_completion=False, no_args_is_help=True)
_LIMITS_MM = {"carton": 2, "product_box": 5, "scotch": 4, "cabinet": 10, "tub": 15, "ok": 2}
_OTHER_LIMIT_MM = 10
Images = dict[str, Image]
Result = tuple[str, dict[str, str], Inspection]
"""The kind of scene, its truth, and what became of it."""


@app.command()
def score(sites: list[Path], empty_views: bool = True) -> None:
    """Measure every capture of the SITES, each a folder with rig/, images/ and truth.csv."""
    _report(measure_sites(sites, empty_views))


def measure_sites(sites: list[Path], empty_views: bool) -> list[Result]:
    results = []
    for site in sites:
        rig = load_rig(site / "rig/rig.yaml")
        measure = Sizer(rig if empty_views else replace(rig, empty={}))
        for truth, images in _captures(site, rig):
            named = site.name.split("_")[0]
            results.append(
                (truth.get("kind") or (named if named in _LIMITS_MM else truth["scene"]), truth, measure(images))
            )
    return results


def errors_mm(truth: dict[str, str], measurement: Measurement) -> Array:
    return np.abs(1000 * measurement.cuboid.size - [float(truth[f"{side}_mm"]) for side in SIDES])


@app.command()
def disturbed(site: Path, seeds: int = 3) -> None:
    """Measure the SITE's boxes with sun, litter or dust painted in, with a smear, and with a camera turned."""
    rig = load_rig(site / "rig/rig.yaml")
    boxes = [(truth, images) for truth, images in _captures(site, rig) if truth["scene"] == "ok"]
    painters: dict[str, Callable[[np.random.Generator, Rig, Cuboid, Images], Images]] = {
        "sun": with_sun,
        "litter": with_litter,
        "dust": lambda rng, _, __, images: {name: with_dust(rng, image) for name, image in images.items()},
        "smear": _smeared,
    }
    results = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        for kind, paint in painters.items():
            results += [(kind, truth, Sizer(rig)(paint(rng, rig, true_box(truth), images))) for truth, images in boxes]
        for degrees in (0.1, 0.25, 1):
            name = rig.measuring[seed % len(rig.measuring)]
            measure = Sizer(replace(rig, cameras=rig.cameras | {name: _turned(rng, rig.cameras[name], degrees)}))
            results += [(f"turned by {degrees}°", truth, measure(images)) for truth, images in boxes]
    _report(results, limit_mm=3)


def _captures(site: Path, rig: Rig) -> Iterator[tuple[dict[str, str], Images]]:
    files = find_captures(site / "images", rig.cameras)
    for truth in read_truth(site):
        yield truth, read_capture(rig, files[truth["id"]])


def _report(results: list[Result], limit_mm: float | None = None) -> None:
    right, refusals = defaultdict(list), defaultdict[str, Counter[str]](Counter)
    errors, covered = defaultdict(list), defaultdict[str, list[bool]](list)
    for kind, truth, result in results:
        if result.refusal:
            refusals[kind][result.refusal.code.value] += 1
        if truth["scene"] not in ("ok", "not_cuboid") or not truth["length_mm"]:
            right[kind].append(result.status == status_for(truth))
        elif result.measurement:
            error = errors_mm(truth, result.measurement)
            right[kind].append(error.max() <= (limit_mm or _LIMITS_MM.get(kind, _OTHER_LIMIT_MM)))
            errors[kind, result.status.value].append(error.max())
            covered[result.status.value] += list(error <= 2000 * np.array(result.measurement.sigma))
        else:
            right[kind].append(False)
    for kind, rows in right.items():
        worst = [f"worst {status} {max(sides):.1f} mm" for (key, status), sides in errors.items() if key == kind]
        print(f"{kind}: {sum(rows)} of {len(rows)} right", *worst, dict(refusals[kind]), sep="; ")
    for status, rows in covered.items():
        print(f"{status}: {np.mean(rows):.0%} of the errors are within 2 sigma")


def _cover(camera: Camera, image: Image, corners: Array) -> Array:
    """How much of each pixel shows this polygon of the table."""
    outline = corners[:, None] + np.linspace(0, 1, 20)[:, None] * (np.roll(corners, -1, axis=0) - corners)[:, None]
    pixels = camera.project(outline.reshape(-1, 3)).clip(-1e4, 1e4).round().astype(np.int32)
    return cv2.GaussianBlur(cv2.fillPoly(np.zeros(image.shape[:2], np.float32), [pixels], [1]), (0, 0), 0.8)[..., None]


def _rectangle(centre: Array, size: Array, degrees: float) -> Array:
    return np.column_stack([cv2.boxPoints((centre.tolist(), size.tolist(), degrees)), np.zeros(4)])


def with_sun(rng: np.random.Generator, rig: Rig, _: Cuboid, images: Images) -> Images:
    """A warm stripe across the table and the box."""
    stripe = _rectangle(rng.uniform(-0.15, 0.15, 2), np.array([1.2, rng.uniform(0.04, 0.2)]), rng.uniform(0, 180))
    gain = rng.uniform(0.4, 0.9) * np.array([1.1, 1, 0.8])
    lit = {name: image * (1 + gain * _cover(rig.cameras[name], image, stripe)) for name, image in images.items()}
    return {name: image.clip(0, 255).astype(np.uint8) for name, image in lit.items()}


def with_litter(rng: np.random.Generator, rig: Rig, box: Cuboid, images: Images) -> Images:
    """Three scraps of 10 to 80 mm on the table, wherever the box does not hide them."""
    painted = dict(images)
    for _ in range(3):
        turn, away = rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.1) * box.length
        centre = box.centre[:2] + away * np.array([np.cos(turn), np.sin(turn)])
        scrap = _rectangle(centre, rng.uniform(0.01, 0.08, 2), rng.uniform(0, 180))
        colour = np.full(3, 235) if rng.random() < 0.6 else rng.uniform(20, 235, 3)
        for name, image in painted.items():
            hidden = cv2.convexHull(rig.cameras[name].project(box.corners()).round().astype(np.int32))
            cover = cv2.fillPoly(_cover(rig.cameras[name], image, scrap), [hidden], [0])
            painted[name] = (image + cover * (colour - image)).astype(np.uint8)
    return painted


def _smeared(rng: np.random.Generator, rig: Rig, box: Cuboid, images: Images) -> Images:
    """As if everything had moved by 3 to 20 mm during the exposure."""
    turn, centre = rng.uniform(0, 2 * np.pi), box.centre
    path = centre + np.outer(
        np.linspace(-0.5, 0.5, 13), rng.uniform(0.003, 0.02) * np.array([np.cos(turn), np.sin(turn), 0])
    )
    smeared = {}
    for name, image in images.items():
        shifts = rig.cameras[name].project(path) - rig.cameras[name].project(centre)
        moved = [
            cv2.warpAffine(
                image, np.column_stack([np.eye(2), shift]), image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
            for shift in shifts
        ]
        smeared[name] = np.mean(moved, axis=0).astype(np.uint8)
    return smeared


def _turned(rng: np.random.Generator, camera: Camera, degrees: float) -> Camera:
    turn = rng.uniform(0, 2 * np.pi)
    rotation = Rotation.from_rotvec(degrees * np.array([np.cos(turn), np.sin(turn), 0]), degrees=True)
    return replace(camera, table_from_camera=camera.table_from_camera @ rotation.as_matrix())


def true_box(truth: dict[str, str]) -> Cuboid:
    x, y, *size = (float(truth[f"{name}_mm"]) / 1000 for name in ("x", "y", *SIDES))
    return Cuboid(x, y, np.radians(float(truth["yaw_deg"])), *size)


if __name__ == "__main__":
    app()
