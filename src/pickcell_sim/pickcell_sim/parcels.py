"""Random parcels, and their Gazebo models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image as PilImage

from pickcell.arrays import Image
from pickcell.cuboid import FACES, UNIT_CORNERS, Cuboid
from pickcell.goods.sorting import Route
from pickcell.rendering.artwork import paint_faces, shipping_label, stick
from pickcell_sim.sdf import tag, values

_PX_PER_MM = 3.4
_MODULE_PX = 3
_DENSITY_KG_M3 = 120
_SIDE_ANGLES = {"+x": 0, "+y": math.pi / 2, "-x": math.pi, "-y": -math.pi / 2}


@dataclass(frozen=True)
class Parcel:
    cuboid: Cuboid
    goods: str
    barcode: str
    faces: dict[str, Image]


def random_parcels(rng: np.random.Generator, routes: list[Route]) -> Iterator[Parcel]:
    """An endless stream that serves every route once before it serves any again."""
    while True:
        for index in rng.permutation(max(1, len(routes))):
            route = routes[index] if routes else Route(bin="none")
            goods = "puffed_food" if route.goods == "puffed_food" else "carton"
            digits = "".join(map(str, rng.integers(0, 10, 10)))
            yield _parcel(rng, goods, ((route.barcode_prefix or "PK") + digits)[:10])


def _parcel(rng: np.random.Generator, goods: str, barcode: str) -> Parcel:
    sides = rng.uniform((0.17, 0.12, 0.06), (0.34, 0.25, 0.22)).tolist()
    cuboid = Cuboid(*rng.uniform((-0.05, -0.05, -math.pi), (0.05, 0.05, math.pi)).tolist(), *sides).canonical()
    faces = paint_faces(rng, goods, cuboid.size * 1000, _PX_PER_MM)
    label = shipping_label(barcode, _MODULE_PX, round(rng.uniform(50, 80) * _PX_PER_MM))
    # As an operator would, the feeder turns the label towards a camera.
    in_sight = [face for face, angle in _SIDE_ANGLES.items() if abs(math.sin(cuboid.yaw + angle)) > 0.85]
    for face in [rng.choice([*in_sight, "top"]), "top"]:
        if stick(rng, faces[face], label, margin_px=round(6 * _PX_PER_MM)):
            return Parcel(cuboid, goods, barcode, faces)
    raise ValueError(f"the label of {barcode} fits on no face")


def model_sdf(parcel: Parcel, name: str, folder: Path) -> str:
    """Writes the mesh and its textures into `folder`."""
    box, mesh = parcel.cuboid, folder / f"{name}.obj"
    _write_mesh(parcel, mesh)
    mass = _DENSITY_KG_M3 * box.size.prod()
    ixx, iyy, izz = mass / 12 * (np.square(box.size).sum() - np.square(box.size))
    link = tag(
        "link",
        tag("inertial", *values(mass=mass), tag("inertia", *values(ixx=ixx, iyy=iyy, izz=izz))),
        tag("collision", tag("geometry", tag("box", *values(size=box.size))), name="body"),
        tag("visual", tag("geometry", tag("mesh", *values(uri=str(mesh)))), name="print"),
        name="box",
    )
    model = tag("model", *values(pose=(*box.centre, 0, 0, box.yaw)), link, name=name)
    return ElementTree.tostring(tag("sdf", model, version="1.11"), encoding="unicode")


def _write_mesh(parcel: Parcel, path: Path) -> None:
    corners = (UNIT_CORNERS - (0, 0, 0.5)) * parcel.cuboid.size
    lines = [f"mtllib {path.stem}.mtl", *(f"v {x} {y} {z}" for x, y, z in corners)]
    lines += ["vt 0 1", "vt 1 1", "vt 1 0", "vt 0 0"]
    materials = []
    for number, (face, indices) in enumerate(FACES.items(), 1):
        material, normal = f"{path.stem}_{number}", np.sign(corners[list(indices)].sum(axis=0).round(9))
        PilImage.fromarray(parcel.faces[face]).save(path.with_name(f"{material}.png"), compress_level=1)
        materials += [f"newmtl {material}", "Ka 1 1 1", "Kd 1 1 1", "Ks 0 0 0", f"map_Kd {material}.png"]
        loop = " ".join(f"{indices[corner] + 1}/{corner + 1}/{number}" for corner in (3, 2, 1, 0))
        lines += ["vn {} {} {}".format(*normal), f"o {material}", f"usemtl {material}", f"f {loop}"]
    path.write_text("\n".join(lines) + "\n")
    path.with_suffix(".mtl").write_text("\n".join(materials) + "\n")
