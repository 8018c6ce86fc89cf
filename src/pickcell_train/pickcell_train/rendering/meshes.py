"""Textured triangle meshes of the things that a parcel hub sees. Each stands on z = 0, about the origin."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES, UNIT_CORNERS
from pickcell_train.rendering.artwork import mottle


@dataclass(frozen=True, eq=False)
class Surface:
    """A smooth patch of one material."""

    vertices: Array
    triangles: Array
    uv: Array
    texture: Image
    roughness: float = 0.8
    metallic: float = 0


@dataclass(frozen=True, eq=False)
class Body:
    label: str | None
    """Its class for the detector, or None for a part of the room."""
    surfaces: list[Surface]

    @property
    def vertices(self) -> Array:
        return np.concatenate([surface.vertices for surface in self.surfaces])

    def moved(self, shift: Array, angles: tuple[float, float, float] = (0, 0, 0), scale: float = 1) -> "Body":
        """Scaled, turned about x, y and z, and then shifted."""
        matrix = scale * Rotation.from_euler("xyz", angles).as_matrix()
        return Body(self.label, [replace(one, vertices=one.vertices @ matrix.T + shift) for one in self.surfaces])

    def grounded(self) -> "Body":
        """Centred on the origin, and standing on z = 0."""
        low = self.vertices.min(axis=0)
        high = self.vertices.max(axis=0)
        return self.moved(-np.append((low + high)[:2] / 2, low[2]))

    def finished(self, roughness: float, metallic: float = 0) -> "Body":
        return Body(self.label, [replace(one, roughness=roughness, metallic=metallic) for one in self.surfaces])


def patch(points: Array, texture: Image, uv: Array | None = None) -> Surface:
    """The surface through a grid of points. By default the texture is spread evenly over its rows and columns."""
    rows, columns = points.shape[:2]
    if uv is None:
        uv = np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)))
    index = np.arange(rows * columns).reshape(rows, columns)
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    return Surface(points.reshape(-1, 3), quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), uv.reshape(-1, 2), texture)


def box(size: Array, faces: dict[str, Image], radius: float) -> list[Surface]:
    """A box whose edges are rounded to `radius`."""
    radius = min(radius, 0.45 * size.min())
    corners = UNIT_CORNERS * size
    centre = size * (0, 0, 0.5)
    surfaces = []
    for name, (first, second, _, last) in FACES.items():
        across = corners[second] - corners[first]
        down = corners[last] - corners[first]
        rims = [np.array([0, 0.4, 1]) * radius / np.linalg.norm(side) for side in (across, down)]
        uv = np.dstack(np.meshgrid(*(np.append(rim, 1 - rim[::-1]) for rim in rims)))
        points = corners[first] + uv @ np.array([across, down]) - centre
        core = points.clip(radius - size / 2, size / 2 - radius)
        outward = (points - core) / np.linalg.norm(points - core, axis=-1, keepdims=True)
        surfaces.append(patch(core + radius * outward + centre, faces[name], uv))
    return surfaces


def pillow(rng: np.random.Generator, size: Array, texture: Image, wrinkle: float) -> list[Surface]:
    """Two sheets that are sealed at their rims and filled, as a polybag or an envelope is."""
    steps = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 48))
    u, v = np.meshgrid(steps, -steps)
    filled = rng.uniform(0.8, 1, 2) if rng.random() < 0.4 else np.ones(2)
    powers = rng.uniform(2, 6) * rng.uniform(0.9, 1.2, 2)
    fullness = (1 - np.abs(u / filled[0]) ** powers[0]).clip(0) * (1 - np.abs(v / filled[1]) ** powers[1]).clip(0)
    fullness **= rng.uniform(0.35, 0.9)
    lumps = 1 + wrinkle * (2 * mottle(rng, 48, 48, 20) + mottle(rng, 48, 48, 5) + 0.6 * mottle(rng, 48, 48, 2))
    pinch = rng.uniform(-0.04, 0.1)
    ragged = 0.5 * wrinkle * mottle(rng, 48, 48, 9)
    x = u * (1 - pinch * (1 - v * v) + ragged) * size[0] / 2
    y = v * (1 - pinch * (1 - u * u) + ragged.T) * size[1] / 2
    seam = rng.uniform(0.02, 0.45) * size[2]
    upper = seam + (size[2] - seam) * fullness * lumps
    lower = seam * (1 - fullness)
    uv = np.dstack([u + 1, 1 - v]) / 2
    return [patch(np.dstack([x, y, z]), texture, uv) for z in (upper, lower)]


def lathe(size: Array, profile: Array, squareness: float, texture: Image, lid: Image) -> list[Surface]:
    """`profile` has rows of height and radius, as shares of the size. A `squareness` of 2 is round from above."""
    angles = np.linspace(0, 2 * np.pi, 49)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring *= size[:2] / 2 / np.linalg.norm(ring, squareness, axis=1, keepdims=True)

    def turned(rows: Array) -> Array:
        return np.array([np.column_stack([radius * ring, np.full(len(ring), z * size[2])]) for z, radius in rows])

    uv = np.dstack(np.meshgrid(np.abs(np.linspace(-1, 1, len(ring))), 1 - profile[:, 0]))
    ends = [turned(np.array([row, (row[0], 0)])) for row in (profile[0], profile[-1])]
    return [patch(turned(profile), texture, uv), *(patch(end, lid, end[..., :2] / size[:2] + 0.5) for end in ends)]


def limb(start: Array, end: Array, radii: tuple[float, float], texture: Image) -> Surface:
    """A rod with round ends, whose cross-section has these two radii."""
    length = float(np.linalg.norm(end - start))
    along = (end - start) / length
    sideways = np.cross(along, (0.01, 0, 1))
    sideways /= np.linalg.norm(sideways)
    upward = np.cross(along, sideways)
    angles = np.linspace(0, 2 * np.pi, 13)
    ring = np.outer(radii[0] * np.cos(angles), sideways) + np.outer(radii[1] * np.sin(angles), upward)
    # An ellipsoid, whose two halves are moved apart by the length.
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, 8)
    offsets = radii[1] * np.sin(latitudes)
    offsets[latitudes > 0] += length
    centres = start + np.outer(offsets, along)
    return patch(centres[:, None] + np.cos(latitudes)[:, None, None] * ring, texture)


def read_scan(path: Path) -> Surface:
    """A textured OBJ file, in metres."""
    import trimesh  # It is in the extra `render`, and only scans need it.

    mesh = trimesh.load_mesh(path, process=False)
    image = np.asarray(mesh.visual.material.image.convert("RGB"))
    texture = cv2.resize(image, (512, 512), interpolation=cv2.INTER_AREA)
    return Surface(np.array(mesh.vertices), np.array(mesh.faces), mesh.visual.uv * (1, -1) + (0, 1), texture)
