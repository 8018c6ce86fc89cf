"""Path-traces difficult test sites with random rigs, which `benchmarks.light score` then measures.

It needs the `render` extra and LLVM. docs/accuracy.md says where to get the photos, panoramas and scans.
Run `python -m benchmarks.traced --help`.
"""

import csv
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from pickcell.config.rig import Rig
from pickcell.config.rig_file import save_rig
from pickcell.core.camera import Camera
from pickcell.perception.detection.visual_hull import smallest_rectangle
from pickcell_train.rendering import bodies, studio
from pickcell_train.rendering.materials import Assets
from pickcell_train.rendering.meshes import Body
from pickcell_train.rendering.tracer import Tracer

_KINDS = ("carton", "carton", "product_box", "polybag", "polybag", "polybag", "envelope", "vessel", "vessel", "scanned")
_SCENES = {"carton": "ok", "product_box": "ok", "pair": "several", "hand": "unreliable", "nothing": "empty"}


def main(photos: Path, lights: Path, scans: Path, out: Path, sites: int = 6, seed: int = 100) -> None:
    """Render 13 scenes for each site, each with its own table and lighting.

    PHOTOS holds JPEG photos for textures, LIGHTS holds HDR panoramas, and SCANS holds textured OBJ files.
    """
    assets = Assets.found_in(photos, lights, scans)
    for number in range(sites):
        _write_site(
            out / f"traced{number}", assets, np.random.default_rng([seed, number]), (3, 3, 4, 3, 2, 5)[number % 6]
        )


def _write_site(out: Path, assets: Assets, rng: np.random.Generator, count: int) -> None:
    cameras, rows = _cameras(rng, count), []
    save_rig(Rig(cameras, {}), out / "rig" / "rig.yaml")
    (out / "images").mkdir()
    for number, kind in enumerate((*_KINDS, "pair", "hand", "nothing")):
        items = [item.moved(np.zeros(3), (0, 0, number + count)) for item in _items(rng, assets, kind)]
        room = studio.random_room(rng, assets, items, 0.9)[:1]
        tracer = Tracer(room + items * (kind != "nothing"), studio.random_light(rng, assets))
        for name, camera in cameras.items():
            photo = studio.photograph(rng, assets, tracer, camera)[0]
            Image.fromarray(photo).save(out / "images" / f"p{number:03d}_{name}.jpg", quality=92)
        sides = sorted(smallest_rectangle(items[0].vertices)[3:], reverse=True)
        size = [f"{1000 * side:.1f}" for side in (*sides, items[0].vertices[:, 2].max())]
        rows.append([f"p{number:03d}", _SCENES.get(kind, "not_cuboid"), kind, *size])
    with (out / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "scene", "kind", "length_mm", "width_mm", "height_mm"], *rows])


def _items(rng: np.random.Generator, assets: Assets, kind: str) -> list[Body]:
    if kind == "pair":
        return bodies.carton_pair(rng)
    if kind not in ("carton", "hand", "nothing"):
        return [getattr(bodies, kind)(rng, assets)]
    size = bodies.carton_size(rng)
    return [bodies.carton(rng, size), *([bodies.arm(rng, size * (0, 0, 1) + (0, 0, 0.05))] if kind == "hand" else [])]


def _cameras(rng: np.random.Generator, count: int) -> dict[str, Camera]:
    """One above the table, and the others evenly around it."""
    cameras, first = {}, rng.uniform(0, 2 * np.pi)
    for number in range(count):
        tilt = np.radians(rng.uniform(50, 72) if number else rng.uniform(1, 12))
        turn, away = first + 2 * np.pi * number / (count - 1) + rng.normal(0, 0.3), rng.uniform(1.2, 1.6)
        position = away * np.array([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)])
        aim, up = np.array([0, 0, 0.1]), np.array([0, 0, 1])
        cameras[f"c{number}"] = Camera.looking_at(position + aim, aim, up, width=640, height=512, focal_px=620 * away)
    return cameras


if __name__ == "__main__":
    typer.run(main)
