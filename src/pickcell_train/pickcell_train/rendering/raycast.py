"""A small ray caster: textured items on a table, seen through a distorting lens."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.cuboid import FACES, Cuboid
from pickcell_train.rendering.shapes import Shape, march, normals, surface

_BRIGHTNESS_UNDER_FLAP = 0.35


@dataclass(frozen=True)
class Item:
    """A box, or the `shape` inside it. `lift` raises it off the table."""

    cuboid: Cuboid
    faces: dict[str, Image]
    goods: str
    shape: Shape | None = None
    lift: float = 0.0
    flap: float = 0.0
    """How far the half of the lid that is hinged at -y stands open, in radians."""

    def corners(self) -> Array:
        return self.cuboid.corners() + np.array([0, 0, self.lift])

    def flap_corners(self) -> Array:
        box = self.cuboid
        y = (np.cos(self.flap) - 1) / 2
        z = 1 + np.sin(self.flap) * box.width / 2 / box.height
        unit = np.array([[-0.5, y, z], [0.5, y, z], [0.5, -0.5, 1], [-0.5, -0.5, 1]])
        return box.place(unit) + np.array([0, 0, self.lift])

    @cached_property
    def points(self) -> Array:
        """Points whose convex hull is the item's."""
        box = self.cuboid
        body = self.corners()
        if self.shape:
            body = surface(self.shape, box.size[:, None] / 2) @ box.rotation.T + body.mean(axis=0)
        return np.concatenate([body, self.flap_corners()]) if self.flap else body


@dataclass(frozen=True, eq=False)
class Room:
    """A square table, a panorama around it, and one distant lamp."""

    table: Image
    table_half_width: float
    panorama: Image
    to_lamp: Array
    ambient: float
    shadow_blur_m: float

    def light(self, facing: Array) -> Array:
        return np.asarray(self.ambient + (1 - self.ambient) * np.maximum(facing @ self.to_lamp, 0))


def cast(room: Room, items: list[Item], camera: Camera, oversampling: int) -> tuple[Array, Array]:
    """The image as floats, and for each pixel the index of the item that it shows, or -1."""
    camera, rays, backdrop, on_table = _bare(room, camera, oversampling)
    image = backdrop * _sample(_shadows(room, items), *on_table)[..., None]
    depth = np.full(rays.shape[:2], np.inf, np.float32)
    owner = np.full(rays.shape[:2], -1, np.int16)
    for index, item in enumerate(items):
        outline = camera.project(item.points)
        margin = 8 + 0.06 * np.ptp(outline, axis=0)
        limit = (camera.width, camera.height)
        (x0, y0), (x1, y1) = np.clip([outline.min(0) - margin, outline.max(0) + margin], 0, limit).astype(int)
        if x0 == x1 or y0 == y1:
            continue
        window = np.s_[y0:y1, x0:x1]
        for distance, colour in _hits(room, item, camera.position, rays[window]):
            nearer = distance < depth[window]
            np.copyto(depth[window], distance, where=nearer)
            np.copyto(image[window], colour, where=nearer[..., None])
            owner[window][nearer] = index
    return image, owner


def _sample(texture: Array, u: Array, v: Array) -> Array:
    """The texture at coordinates between 0 and 1."""
    x = u * texture.shape[1] - 0.5
    y = v * texture.shape[0] - 0.5
    looked_up = cv2.remap(texture, x.astype("f4"), y.astype("f4"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return looked_up.astype(np.float32)


@lru_cache(maxsize=3)
def _bare(room: Room, camera: Camera, oversampling: int) -> tuple[Camera, Array, Array, Array]:
    """The finer camera, its rays, its image of the empty room, and where on the table's texture each ray lands."""
    camera = camera.resized(oversampling * camera.width, oversampling * camera.height)
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    rays = camera.rays(pixels).astype(np.float32)
    eye = camera.position.astype(np.float32)
    reach = -eye[2] / np.minimum(rays[..., 2], -1e-4)
    uv = np.stack([(eye[axis] + reach * rays[..., axis]) / (2 * room.table_half_width) + 0.5 for axis in (0, 1)])
    azimuth = np.arctan2(rays[..., 1], rays[..., 0])
    image = _sample(room.panorama, azimuth / (2 * np.pi) + 0.5, 0.3 - 0.8 * rays[..., 2])
    hits_table = (np.abs(uv - 0.5) < 0.5).all(axis=0)
    np.copyto(image, _sample(room.table, *uv), where=hits_table[..., None])
    return camera, rays, image, uv.clip(0, 1)


def _shadows(room: Room, items: list[Item]) -> Array:
    """The share of the light that reaches each texel of the table."""
    side = room.table.shape[0]
    shade = np.zeros((side, side), np.uint8)
    for item in items:
        on_table = item.points[:, :2] - item.points[:, 2:] * room.to_lamp[:2] / room.to_lamp[2]
        texels = (on_table / (2 * room.table_half_width) + 0.5) * side - 0.5
        cv2.fillConvexPoly(shade, cv2.convexHull((texels * 16).astype(np.int32)), 255, cv2.LINE_AA, 4)
    soft = cv2.GaussianBlur(shade, (0, 0), room.shadow_blur_m * side / (2 * room.table_half_width))
    return np.pad(1 - soft[1:-1, 1:-1] * np.float32((1 - room.ambient) / 255), 1, constant_values=1)


def _hits(room: Room, item: Item, eye: Array, rays: Array) -> list[tuple[Array, Array]]:
    """For each part of the item, the distance (infinite for a miss) and the colour along each ray."""
    faces = item.faces
    corners = item.corners()
    hits = []
    if item.flap:
        far, near = np.array_split(faces["top"], 2)
        faces = faces | {"top": np.concatenate([far, (_BRIGHTNESS_UNDER_FLAP * near).astype(np.uint8)])}
        hits.append(_hit_sheet(room, item.flap_corners(), near, eye, rays))
    if item.shape:
        return [*hits, _hit_shape(room, item, item.shape, faces, eye, rays)]
    for name, indices in FACES.items():
        face = corners[list(indices)]
        outward = face.mean(axis=0) - corners.mean(axis=0)
        if (eye - face[0]) @ outward > 0:
            hits.append(_hit_sheet(room, face, faces[name], eye, rays))
    return hits


def _hit_sheet(room: Room, corners: Array, texture: Image, eye: Array, rays: Array) -> tuple[Array, Array]:
    across = corners[1] - corners[0]
    down = corners[3] - corners[0]
    offset = eye - corners[0]
    normal = np.cross(down, across)
    normal /= np.copysign(np.linalg.norm(normal), offset @ normal)
    basis = np.column_stack([across / (across @ across), down / (down @ down), normal]).astype(np.float32)
    start = offset.astype(np.float32) @ basis
    step = rays @ basis
    reach = -start[2] / np.minimum(step[..., 2], -1e-6)
    u = start[0] + reach * step[..., 0]
    v = start[1] + reach * step[..., 1]
    inside = (np.abs(u - 0.5) <= 0.5) & (np.abs(v - 0.5) <= 0.5)
    return np.where(inside, reach, np.inf), _sample(texture, u, v) * float(room.light(normal))


def _hit_shape(
    room: Room, item: Item, shape: Shape, faces: dict[str, Image], eye: Array, rays: Array
) -> tuple[Array, Array]:
    """Each point takes the print of the box's face that it is turned to."""
    box = item.cuboid
    corners = item.corners()
    half = box.size[:, None] / 2
    centre = corners.mean(axis=0)
    # The rays are marched in the box's frame.
    start = ((eye - centre) @ box.rotation)[:, None]
    along = (rays.reshape(-1, 3) @ box.rotation).T.copy()
    distance = march(shape, half, start, along)
    met = np.flatnonzero(np.isfinite(distance))
    in_box = start + distance[met] * along[:, met]
    facing = normals(shape, half, in_box).T @ box.rotation.T
    points = in_box.T @ box.rotation.T + centre
    sheets = corners[np.array(list(FACES.values()))]
    outward = sheets.mean(axis=1) - centre
    nearest = (facing @ (outward.T / np.linalg.norm(outward, axis=1))).argmax(axis=1)
    colour = np.zeros((len(distance), 3), np.float32)
    for number, (name, sheet) in enumerate(zip(FACES, sheets, strict=True)):
        axes = sheet[[3, 1]] - sheet[0]
        texture = faces[name]
        share = (points[nearest == number] - sheet[0]) @ axes.T / np.square(axes).sum(axis=1)
        rows, columns = (share.clip(0, 0.9999) * texture.shape[:2]).astype(int).T
        colour[met[nearest == number]] = texture[rows, columns]
    colour[met] *= room.light(facing)[:, None]
    return distance.reshape(rays.shape[:2]).astype(np.float32), colour.reshape(rays.shape)
