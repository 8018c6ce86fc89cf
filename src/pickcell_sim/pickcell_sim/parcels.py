"""Random parcels, and their Gazebo models."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image as PilImage

from pickcell.config.sorting import Route
from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES, UNIT_CORNERS, Cuboid
from pickcell_sim.sdf import tag, values
from pickcell_train.rendering.artwork import paint_faces, shipping_label, stick
from pickcell_train.rendering.products import KINDS, random_product
from pickcell_train.rendering.shapes import Bottle, Shape, march, normals

_PX_PER_MM = 3.4
_MODULE_PX = 3
_DENSITY_KG_M3 = 120
_MESH_POINTS = 33
_SIDE_ANGLES = {"+x": 0, "+y": math.pi / 2, "-x": math.pi, "-y": -math.pi / 2}


@dataclass(frozen=True)
class Parcel:
    cuboid: Cuboid
    goods: str
    barcode: str | None
    faces: dict[str, Image]
    mass_kg: float = 0.5
    shape: Shape | None = None

    def face(self, name: str, count: int) -> tuple[Array, Array, Array]:
        """A grid over the surface beneath one face of the box: points, normals, and places on its print."""
        half = self.cuboid.size[:, None] / 2
        first, second, _, last = (UNIT_CORNERS[list(FACES[name])] - (0, 0, 0.5)) * self.cuboid.size
        axes = np.array([second - first, last - first])
        points = (first + np.stack(np.meshgrid(*[np.linspace(0, 1, count)] * 2), axis=-1).reshape(-1, 2) @ axes).T
        facing = np.broadcast_to(np.sign((second + last).round(9))[:, None], points.shape)
        if self.shape:
            rays = -points / np.linalg.norm(points, axis=0)
            points = 1.01 * points + march(self.shape, half, 1.01 * points, rays) * rays
            facing = normals(self.shape, half, points)
        return points.T, facing.T, (points.T - first) @ axes.T / np.square(axes).sum(axis=1)

    def surface(self) -> Array:
        """Points all over it, about its centre."""
        return np.concatenate([self.face(name, _MESH_POINTS)[0] for name in FACES])


def random_parcels(rng: np.random.Generator, routes: list[Route]) -> Iterator[Parcel]:
    """An endless stream that serves every route once before it serves any again.

    A route that needs a barcode gets a box with a label, and any other a product in its own shape.
    """
    while True:
        for index in rng.permutation(max(1, len(routes))):
            route = routes[index] if routes else Route(bin="none")
            if route.barcode == "optional" and route.goods in KINDS:
                item, mass_kg = random_product(rng, route.goods, _PX_PER_MM / 2)
                yield Parcel(item.cuboid, item.goods, None, item.faces, mass_kg, item.shape)
                continue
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
            return Parcel(cuboid, goods, barcode, faces, _DENSITY_KG_M3 * float(cuboid.size.prod()))
    raise ValueError(f"the label of {barcode} fits on no face")


def model_sdf(parcel: Parcel, name: str, folder: Path) -> str:
    """Writes the mesh and its textures into `folder`."""
    box, mesh = parcel.cuboid, folder / f"{name}.obj"
    _write_mesh(parcel, mesh)
    mass, body = parcel.mass_kg, tag("box", *values(size=box.size))
    if isinstance(parcel.shape, Bottle):
        body = tag("cylinder", *values(radius=box.width / 2, length=box.height))
    ixx, iyy, izz = mass / 12 * (np.square(box.size).sum() - np.square(box.size))
    link = tag(
        "link",
        tag("inertial", *values(mass=mass), tag("inertia", *values(ixx=ixx, iyy=iyy, izz=izz))),
        tag("collision", tag("geometry", body), name="body"),
        tag("visual", tag("geometry", tag("mesh", *values(uri=str(mesh)))), name="print"),
        name="box",
    )
    model = tag("model", *values(pose=(*box.centre, 0, 0, box.yaw)), link, name=name)
    return ElementTree.tostring(tag("sdf", model, version="1.11"), encoding="unicode")


def _write_mesh(parcel: Parcel, path: Path) -> None:
    lines, materials, count = [f"mtllib {path.stem}.mtl"], [], _MESH_POINTS if parcel.shape else 2
    cells = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).reshape(-1, 1) + np.array(
        [0, count, count + 1, 1]
    )
    for number, face in enumerate(FACES):
        material, (points, facing, shares) = f"{path.stem}_{number}", parcel.face(face, count)
        PilImage.fromarray(parcel.faces[face]).save(path.with_name(f"{material}.png"), compress_level=1)
        materials += [f"newmtl {material}", "Ka 1 1 1", "Kd 1 1 1", "Ks 0 0 0", f"map_Kd {material}.png"]
        for kind, rows in (("v", points), ("vn", facing), ("vt", shares * (1, -1) + (0, 1))):
            lines += [f"{kind} " + " ".join(f"{value:.6f}" for value in row) for row in rows]
        lines += [f"o {material}", f"usemtl {material}"]
        lines += ["f " + " ".join(f"{at}/{at}/{at}" for at in cell) for cell in cells + number * count**2 + 1]
    path.write_text("\n".join(lines) + "\n")
    path.with_suffix(".mtl").write_text("\n".join(materials) + "\n")
