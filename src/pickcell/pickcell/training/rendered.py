"""Writes rendered table scenes as a detector data set."""

from pathlib import Path

import numpy as np
from PIL import Image as PilImage

from pickcell.progress import progress
from pickcell.rendering import scenes

_WIDTH, _HEIGHT = 448, 352
_SHARES = {"one": 0.6, "blob": 0.08, "pair": 0.1, "stack": 0.07, "pile": 0.13, "none": 0.02}


def write_scenes(out: Path, count: int, seed: int) -> None:
    """Fills `images/` and `labels/` in YOLO's format. Each scene has its own room and rig."""
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for number in progress(range(count), "Rendering"):
        rng = np.random.default_rng([seed, number])
        room = scenes.random_room(rng)
        items = scenes.arrange(rng, str(rng.choice(list(_SHARES), p=list(_SHARES.values()))))
        for view, camera in scenes.random_cameras(rng, _WIDTH, _HEIGHT).items():
            pixels, owner = scenes.photograph(rng, room, items, camera, oversampling=1)
            photo, name, rows = PilImage.fromarray(pixels), f"scene{number:05d}.{view}", []
            for index, item in enumerate(items):
                ys, xs = np.nonzero(owner == index)
                if len(xs) < 150:
                    continue
                x0, y0, x1, y1 = int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1
                if not item.shape:
                    box = np.array([(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0]) / ([_WIDTH, _HEIGHT] * 2)
                    rows.append("0 " + " ".join(f"{value:.5f}" for value in box) + "\n")
            photo.save(out / "images" / f"{name}.jpg", quality=92)
            (out / "labels" / f"{name}.txt").write_text("".join(rows))
