"""The size figures in docs/accuracy.md: `./run python -m benchmarks.sizing --help`."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from PIL import Image as PilImage
from scipy.spatial.transform import Rotation

from benchmarks import sites
from benchmarks.scoring import SIDES, read_truth, status_for
from pickcell.arrays import Array, Image
from pickcell.calibration.standard import set_up_ratio
from pickcell.detection.detector import Detector
from pickcell.detection.finder import ItemFinder
from pickcell.errors import RefusalError
from pickcell.records import Inspection
from pickcell.rendering import scenes
from pickcell.rig.captures import find_captures, read_capture
from pickcell.rig.files import Rig, load_rig
from pickcell.rig.names import PAPER_CAMERAS
from pickcell.sizing.measure import Gauge

app = typer.Typer(add_completion=False, no_args_is_help=True)


class Sizer:
    """Detects and measures, as an inspection does."""

    def __init__(self, rig: Rig) -> None:
        self._find, self._measure = ItemFinder(rig, Detector()), Gauge(rig)

    def __call__(self, images: Mapping[str, Image]) -> Inspection:
        try:
            return Inspection("", self._measure(self._find(images)))
        except RefusalError as refusal:
            return Inspection("", refusal=refusal)


@app.command()
def render(out: Path, seed: int = 5) -> None:
    """Render the trial sites. The sizing was developed on the seeds 1 to 4."""
    for number, site in enumerate(sites.SITES):
        sites.write_site(out / f"site{number:02d}", site, np.random.default_rng([seed, number]))


@app.command()
def score(folder: Path) -> None:
    """Measure every scene of the rendered sites."""
    statuses, errors = defaultdict[str, Counter[str]](Counter), defaultdict(list)
    for site in sorted(folder.glob("site*")):
        gauge, shapes = Sizer(rig := load_rig(site / "rig/rig.yaml")), np.load(site / "points.npz")
        for truth, images in _scenes(site, rig):
            statuses[truth["kind"]][(result := gauge(images)).status.value] += 1
            if result.measurement and result.status == status_for(truth):
                box, true = result.measurement.cuboid, _sides(truth)
                beyond = (np.abs((shapes[truth["id"]] - box.centre) @ box.rotation) - box.size / 2).max()
                errors[truth["kind"]].append([box.size - true, true, result.measurement.sigma, [beyond] * 3])
    errors["all boxes"] = [row for kind in sites.BOXES for row in errors[kind]]
    for kind in (*statuses, "all boxes"):
        print(kind, dict(statuses[kind]), _summary(np.array(errors[kind])) if errors[kind] else "")


@app.command()
def bumped(folder: Path, degrees: float = 1, every: int = 1) -> None:
    """Measure the boxes with one camera pitched in the rig alone, so that the empty views do not give it away."""
    statuses, worst = Counter[str](), 0.0
    for site in sorted(folder.glob("site*")):
        rig, gauges = load_rig(site / "rig/rig.yaml"), []
        for view, sign in ((view, sign) for sign in (1, -1) for view in PAPER_CAMERAS):
            turned = (
                rig.cameras[view].table_from_camera @ Rotation.from_euler("x", sign * degrees, degrees=True).as_matrix()
            )
            gauges.append(
                Sizer(replace(rig, cameras=rig.cameras | {view: replace(rig.cameras[view], table_from_camera=turned)}))
            )
        for number, (truth, images) in enumerate(_scenes(site, rig, sites.BOXES, every)):
            statuses[(result := gauges[number % len(gauges)](images)).status.value] += 1
            if result.measurement:
                worst = max(worst, np.abs(result.measurement.cuboid.size - _sides(truth)).max())
    print(dict(statuses), f"worst accepted side {1000 * worst:.1f} mm")


@app.command()
def ratio(rigs: int = 4, boxes: int = 10, seed: int = 5) -> None:
    """Measure the same photos of boxes in a corner with the ratio method and with calibrated cameras."""
    errors, refused = defaultdict(list), 0
    for number in range(rigs):
        room, frame, cameras = sites.corner_site(rng := np.random.default_rng([seed, number]))
        cuboids = [sites.in_corner(*(scenes.random_cuboid(rng).size[[*rng.permutation(2), 2]])) for _ in range(boxes)]
        astray = [replace(cuboids[0], x=cuboids[0].x - 0.02), replace(cuboids[1], y=cuboids[1].y - 0.02)]
        astray.append(replace(cuboids[2], x=cuboids[2].x - 0.012, y=cuboids[2].y - 0.012, yaw=0.06))
        shown = [[], *([scenes.make_item(rng, box)] for box in (sites.in_corner(0.08, 0.08, 0.08), *cuboids, *astray))]
        empty, standard, *captures = (
            {view: scenes.photograph(rng, room, frame + items, camera)[0] for view, camera in cameras.items()}
            for items in shown
        )
        with tempfile.TemporaryDirectory() as folder:
            for view in PAPER_CAMERAS:
                PilImage.fromarray(empty[view]).save(f"{folder}/empty_{view}.bmp")
                PilImage.fromarray(standard[view]).save(f"{folder}/standard_{view}.bmp")
            gauges = {
                "ratio": Sizer(set_up_ratio(Path(folder), [80] * 3, "right")),
                "calibrated": Sizer(Rig(cameras, empty)),
            }
        refused += sum(not gauges["ratio"](images).measurement for images in captures[boxes:])
        for mode, gauge in gauges.items():
            for box, images in zip(cuboids, captures, strict=False):
                if (found := gauge(images).measurement) and not found.irregular:
                    true = box.canonical().size
                    errors[mode].append([found.cuboid.size - true, true, found.sigma, [0] * 3])
    for mode, rows in errors.items():
        print(mode, f"{len(rows)} of {rigs * boxes} accepted", _summary(np.array(rows)))
    print(f"{refused} of {3 * rigs} boxes that are not in the corner were refused")


def _scenes(
    site: Path, rig: Rig, kinds: tuple[str, ...] = sites.KINDS, every: int = 1
) -> Iterator[tuple[dict[str, str], dict[str, Image]]]:
    files = find_captures(site / "images", rig.cameras)
    for truth in [truth for truth in read_truth(site) if truth["kind"] in kinds][::every]:
        yield truth, read_capture(rig, files[truth["id"]])


def _sides(truth: dict[str, str]) -> Array:
    return np.array([float(truth[f"{side}_mm"]) for side in SIDES]) / 1000


def _summary(rows: Array) -> str:
    errors, true, sigmas, beyond = 1000 * np.abs(rows[:, 0]), *(1000 * rows[:, part] for part in (1, 2, 3))
    return (
        f"within 2 mm {(errors.max(axis=1) <= 2).sum()}, mean {errors.mean():.2f} mm = {(errors / true).mean():.2%}, "
        f"worst {errors.max():.1f} mm or {(errors / true).max():.1%}, "
        f"within 2 sigma {(errors <= 2 * sigmas).mean():.1%}, "
        f"sticking out of its box by over 1 mm {(beyond[:, 0] > 1).sum()}"
    )


if __name__ == "__main__":
    app()
