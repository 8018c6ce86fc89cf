"""Writes path-traced scenes as a detector data set."""

from pathlib import Path

import numpy as np

from pickcell.core.progress import progress
from pickcell_train.rendering import bodies, studio
from pickcell_train.rendering.materials import Assets
from pickcell_train.rendering.tracer import Tracer
from pickcell_train.training.labels import outline_of, write_example

_WIDTH, _HEIGHT = 352, 288
_VIEWS = 2
_HAND_SHARE, _EMPTY_SHARE = 0.14, 0.04


def write_traced(out: Path, assets: Assets, count: int, seed: int) -> None:
    """Each scene has its own items, table, light and cameras."""
    for number in progress(range(count), "Tracing"):
        rng = np.random.default_rng([seed, number])
        items = studio.random_items(rng, assets)
        points = np.concatenate([item.vertices for item in items])
        scene = studio.random_room(rng, assets, items, np.ptp(points, axis=0).max() * rng.uniform(1.5, 4))
        if rng.random() > _EMPTY_SHARE:
            scene += items
        if rng.random() < _HAND_SHARE:
            scene.append(bodies.arm(rng, points[rng.integers(len(points))] * rng.uniform(0.7, 1.3) + (0, 0, 0.04)))
        tracer = Tracer(scene, studio.random_light(rng, assets))
        for view in range(_VIEWS):
            image, owners = studio.photograph(rng, assets, tracer, studio.random_camera(rng, items, _WIDTH, _HEIGHT))
            outlines = [(body.label, outline_of(owners == index)) for index, body in enumerate(scene) if body.label]
            shown = [(label, outline) for label, outline in outlines if outline is not None]
            write_example(out, f"traced{seed}_{number:05d}_{view}", image, shown)
