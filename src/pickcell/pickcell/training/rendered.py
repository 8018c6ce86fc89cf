"""Writes rendered table scenes as a detector data set."""

from pathlib import Path

import numpy as np

from pickcell.progress import progress
from pickcell.rendering import products, scenes
from pickcell.rendering.raycast import Item
from pickcell.rendering.shapes import Bag
from pickcell.training.labels import outline_of, write_example

_WIDTH, _HEIGHT = 448, 352
_SHARES = {"one": 0.35, "product": 0.35, "blob": 0.06, "pair": 0.08, "stack": 0.08, "pile": 0.06, "none": 0.02}


def write_scenes(out: Path, count: int, seed: int) -> None:
    """Each scene has its own room and rig."""
    for number in progress(range(count), "Rendering"):
        rng = np.random.default_rng([seed, number])
        room, kind = scenes.random_room(rng), str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
        if kind == "product":
            items = [products.random_product(rng, str(rng.choice(list(products.KINDS))))[0]]
        else:
            items = scenes.arrange(rng, kind)
        for view, camera in scenes.random_cameras(rng, _WIDTH, _HEIGHT).items():
            image, owners = scenes.photograph(rng, room, items, camera, oversampling=1)
            outlines = [(_label(item), outline_of(owners == index)) for index, item in enumerate(items)]
            shown = [(label, outline) for label, outline in outlines if outline is not None]
            write_example(out, f"scene{number:05d}.{view}", image, shown)


def _label(item: Item) -> str:
    if item.goods == "carton":
        return "carton"
    return "polybag" if isinstance(item.shape, Bag) else "item"
