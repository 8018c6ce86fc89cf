"""Measures the captures of test sites, and compares them with their truth."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pickcell.config.rig import Rig
from pickcell.config.rig_file import load_rig
from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import RefusalError
from pickcell.core.inspection import Inspection
from pickcell.core.measurement import Measurement
from pickcell.perception.capture_files import find_captures, read_capture
from pickcell.perception.detection.detector import Detector
from pickcell.perception.detection.finder import ItemFinder
from pickcell.perception.sizing.measure import Gauge
from tests.support.scoring import SIDES, read_truth


class Sizer:
    """Detects and measures, as an inspection does."""

    def __init__(self, rig: Rig) -> None:
        self._find, self._measure = ItemFinder(rig, Detector()), Gauge(rig)

    def __call__(self, images: Mapping[str, Image]) -> Inspection:
        try:
            return Inspection(self._measure(self._find(images)))
        except RefusalError as refusal:
            return Inspection(refusal=refusal)


LIMITS_MM = {"carton": 2, "product_box": 5, "scotch": 4, "cabinet": 10, "tub": 15, "ok": 2}
Images = dict[str, Image]
Result = tuple[str, dict[str, str], Inspection]
"""The kind of scene, its truth, and what became of it."""


def measure_sites(sites: list[Path], empty_views: bool) -> list[Result]:
    results = []
    for site in sites:
        rig = load_rig(site / "rig/rig.yaml")
        measure = Sizer(rig if empty_views else replace(rig, empty={}))
        for truth, images in captures_of(site, rig):
            named = site.name.split("_")[0]
            results.append(
                (truth.get("kind") or (named if named in LIMITS_MM else truth["scene"]), truth, measure(images))
            )
    return results


def errors_mm(truth: dict[str, str], measurement: Measurement) -> Array:
    return np.abs(1000 * measurement.cuboid.size - [float(truth[f"{side}_mm"]) for side in SIDES])


def captures_of(site: Path, rig: Rig) -> Iterator[tuple[dict[str, str], Images]]:
    files = find_captures(site / "images", rig.cameras)
    for truth in read_truth(site):
        yield truth, read_capture(rig, files[truth["id"]])


def true_box(truth: dict[str, str]) -> Cuboid:
    x, y, *size = (float(truth[f"{name}_mm"]) / 1000 for name in ("x", "y", *SIDES))
    return Cuboid(x, y, np.radians(float(truth["yaw_deg"])), *size)
