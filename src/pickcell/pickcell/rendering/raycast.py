"""A small ray caster: textured boxes and ellipsoids on a table, seen through a distorting lens."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.cuboid import FACES, Cuboid
from pickcell.rig.camera import Camera


@dataclass(frozen=True)
class Item:
    """A box, or with `rounded` the ellipsoid inside it. `lift` raises it off the table."""

    cuboid: Cuboid
    faces: dict[str, Image]
    goods: str
    rounded: bool = False
    lift: float = 0.0

    def corners(self) -> Array:
        return self.cuboid.corners() + np.array([0, 0, self.lift])


@dataclass(frozen=True)
class Room:
    """A square table, a panorama around it, and one distant lamp."""

    table: Image
    table_half_width: float
    panorama: Image
    to_lamp: Array
    ambient: float
    shadow_blur_m: float


def cast(room: Room, items: list[Item], camera: Camera) -> tuple[Array, Array]:
    """The image as floats, and for each pixel the index of the item that it shows, or -1."""
    grid = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    rays = camera.rays(grid).astype(np.float32)
    image = _surroundings(room, items, camera.position.astype(np.float32), rays)
    depth = np.full(rays.shape[:2], np.inf, np.float32)
    owner = np.full(rays.shape[:2], -1, np.int16)
    for index, item in enumerate(items):
        outline = camera.project(item.corners())
        limit = (camera.width, camera.height)
        (x0, y0), (x1, y1) = np.clip([outline.min(0) - 8, outline.max(0) + 8], 0, limit).astype(int)
        if x0 == x1 or y0 == y1:
            continue
        window = np.s_[y0:y1, x0:x1]
        distance, colour = _hit(room, item, camera.position, rays[window])
        nearer = distance < depth[window]
        np.copyto(depth[window], distance, where=nearer)
        np.copyto(image[window], colour, where=nearer[..., None])
        owner[window][nearer] = index
    return image, owner


def _sample(texture: Array, u: Array, v: Array) -> Array:
    """The texture at coordinates between 0 and 1."""
    x, y = u * texture.shape[1] - 0.5, v * texture.shape[0] - 0.5
    looked_up = cv2.remap(texture, x.astype("f4"), y.astype("f4"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return looked_up.astype(np.float32)


def _surroundings(room: Room, items: list[Item], eye: Array, rays: Array) -> Array:
    side = room.table.shape[0]
    shade = np.zeros((side, side), np.uint8)
    for item in items:
        points = _ellipsoid_points(item) if item.rounded else item.corners()
        on_table = points[:, :2] - points[:, 2:] * room.to_lamp[:2] / room.to_lamp[2]
        texels = (on_table / (2 * room.table_half_width) + 0.5) * side - 0.5
        cv2.fillConvexPoly(shade, cv2.convexHull((texels * 16).astype(np.int32)), 255, cv2.LINE_AA, 4)
    soft = cv2.GaussianBlur(shade, (0, 0), room.shadow_blur_m * side / (2 * room.table_half_width))
    table = room.table * (1 - soft[..., None] * np.float32((1 - room.ambient) / 255))

    reach = -eye[2] / np.minimum(rays[..., 2], -1e-4)
    uv = (eye[:2] + reach[..., None] * rays[..., :2]) / (2 * room.table_half_width) + 0.5
    on_table = (np.abs(uv[..., 0] - 0.5) < 0.5) & (np.abs(uv[..., 1] - 0.5) < 0.5)
    image = _sample(room.panorama, np.arctan2(rays[..., 1], rays[..., 0]) / (2 * np.pi) + 0.5, 0.3 - 0.8 * rays[..., 2])
    np.copyto(image, _sample(table, uv[..., 0], uv[..., 1]), where=on_table[..., None])
    return image


def _ellipsoid_points(item: Item) -> Array:
    turn, tilt = (angles.ravel() for angles in np.meshgrid(np.linspace(0, 2 * np.pi, 40), np.linspace(0, np.pi, 20)))
    unit = np.column_stack([np.cos(turn) * np.sin(tilt), np.sin(turn) * np.sin(tilt), 1 + np.cos(tilt)]) / 2
    return item.cuboid.place(unit) + np.array([0, 0, item.lift])


def _hit(room: Room, item: Item, eye: Array, rays: Array) -> tuple[Array, Array]:
    """Distance (infinite for a miss) and colour along each ray."""
    box = item.cuboid
    colour = np.zeros(rays.shape, np.float32)
    if item.rounded:
        to_sphere = box.rotation / (box.size / 2)
        origin, along = (eye - box.centre - [0, 0, item.lift]) @ to_sphere, rays @ to_sphere
        a, b = (along**2).sum(-1), along @ origin
        discriminant = b * b - a * (origin @ origin - 1)
        distance = (-b - np.sqrt(np.maximum(discriminant, 0))) / a
        point = origin + distance[..., None] * along
        normal = point @ to_sphere.T
        lit = np.maximum(normal @ room.to_lamp / np.linalg.norm(normal, axis=-1), 0)
        colour[:] = _sample(item.faces["top"], point[..., 0] / 2 + 0.5, point[..., 1] / 2 + 0.5)
        colour *= (room.ambient + (1 - room.ambient) * lit)[..., None]
        return np.where(discriminant > 0, distance, np.inf).astype(np.float32), colour

    distance = np.full(rays.shape[:2], np.inf, np.float32)
    corners = item.corners()
    for name, (top_left, top_right, _, bottom_left) in FACES.items():
        across, down = corners[top_right] - corners[top_left], corners[bottom_left] - corners[top_left]
        normal = np.cross(down, across)
        normal /= np.linalg.norm(normal)
        offset = eye - corners[top_left]
        if offset @ normal <= 0:
            continue
        basis = np.column_stack([across / (across @ across), down / (down @ down), normal]).astype(np.float32)
        start, step = offset.astype(np.float32) @ basis, rays @ basis
        reach = -start[2] / np.minimum(step[..., 2], -1e-6)
        u, v = start[0] + reach * step[..., 0], start[1] + reach * step[..., 1]
        inside = (np.abs(u - 0.5) <= 0.5) & (np.abs(v - 0.5) <= 0.5)
        light = room.ambient + (1 - room.ambient) * max(float(normal @ room.to_lamp), 0)
        np.copyto(distance, reach, where=inside)
        np.copyto(colour, _sample(item.faces[name], u, v) * light, where=inside[..., None])
    return distance, colour
