"""Stages random items on random tables in random light, and photographs them with the path tracer."""

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.cuboid import FACES
from pickcell_train.rendering import bodies, materials, meshes
from pickcell_train.rendering.materials import Assets, any_colour, as_bytes
from pickcell_train.rendering.meshes import Body
from pickcell_train.rendering.tracer import Light, Tracer

_OVERSAMPLING = 1.5
_PANORAMA = (256, 128)


def random_items(rng: np.random.Generator, assets: Assets) -> list[Body]:
    """Mostly one item, at any yaw about the origin."""
    kind = rng.random()
    if kind < 0.2:
        items = bodies.carton_pair(rng)
    elif kind < 0.3:
        items = bodies.any_pair(rng, assets)
    else:
        items = [bodies.single(rng, assets)]
    points = np.concatenate([item.vertices for item in items])
    centre = (points.min(axis=0) + points.max(axis=0)) * (0.5, 0.5, 0)
    yaw = rng.uniform(0, 2 * np.pi)
    return [item.moved(-centre).moved(np.zeros(3), (0, 0, yaw)) for item in items]


def random_room(rng: np.random.Generator, assets: Assets, items: list[Body], reach: float) -> list[Body]:
    """A table that reaches this far from the origin, often in the item's own colour, and perhaps a wall or a rail."""
    own = np.median(items[0].surfaces[0].texture, axis=(0, 1)) * rng.uniform(0.8, 1.2)
    colour = own if rng.random() < 0.3 else any_colour(rng)
    corners = reach * np.array([[[-1, 1, 0], [1, 1, 0]], [[-1, -1, 0], [1, -1, 0]]])
    table = Body(None, [meshes.patch(corners, materials.ground(rng, assets, colour))])
    is_steel = rng.random() < 0.25
    if is_steel:
        table = table.finished(roughness=rng.uniform(0.12, 0.45), metallic=rng.uniform(0.6, 1))
    else:
        table = table.finished(roughness=rng.uniform(0.2, 1))
    room = [table]
    clear = np.linalg.norm(np.concatenate([item.vertices for item in items])[:, :2], axis=1).max()
    if rng.random() < 0.25:
        upright = corners[..., [0, 2, 1]] + (0, clear + rng.uniform(0, 0.4), reach)
        room.append(Body(None, [meshes.patch(upright, materials.ground(rng, assets, any_colour(rng)))]))
    if rng.random() < 0.15:
        size = np.array([reach * rng.uniform(0.8, 2), *rng.uniform(0.004, 0.025, 2)])
        rail = Body(None, meshes.box(size, dict.fromkeys(FACES, materials.plain(rng, any_colour(rng))), 0.001))
        room.append(rail.moved(np.array([0, -clear * rng.uniform(0.9, 1.5), 0])))
    return room


def random_light(rng: np.random.Generator, assets: Assets) -> Light:
    """A real panorama or an even sky, with up to three lamps or a sun."""
    sky = cv2.resize(assets.panorama(rng), _PANORAMA, interpolation=cv2.INTER_AREA)
    sky = np.roll(sky / sky.mean(), rng.integers(_PANORAMA[0]), axis=1).clip(0, 8)
    real = rng.random()
    tinted = rng.uniform(0, 0.5)
    sky = real * (tinted * sky + (1 - tinted) * sky.mean(axis=2, keepdims=True)) + 1 - real
    turn, tilt = np.meshgrid(np.linspace(0, 2 * np.pi, _PANORAMA[0]), np.linspace(0, np.pi, _PANORAMA[1]))
    directions = np.dstack([np.sin(tilt) * np.sin(turn), np.sin(tilt) * np.cos(turn), np.cos(tilt)])
    sunny = rng.random() < 0.4
    power = np.exp(rng.uniform(1.3, 3) if sunny else rng.uniform(-0.5, 1.7))
    lamp_shares = (1,) if sunny else (0.2, 0.4, 1)[rng.integers(3) :]
    max_log_radius = -2.8 if sunny else -0.9
    for share in lamp_shares:  # The last lamp is the brightest, and so is the key light.
        key = directions[rng.integers(4, 52), rng.integers(_PANORAMA[0])]
        angular_radius = np.exp(rng.uniform(-3.6, max_log_radius))
        lamp = directions @ key > np.cos(angular_radius)
        warmth = 1 + rng.normal(0, 0.1) * np.array([1, 0, -1])
        sky = sky + (share * power * 0.3 * lamp / (lamp * np.sin(tilt)).mean())[..., None] * warmth
    softness_px = rng.uniform(1.8, 3) if sunny else rng.uniform(3, 7)
    return Light(sky, key, softness_px)


def random_camera(rng: np.random.Generator, items: list[Body], width: int, height: int) -> Camera:
    """From above, aslant or level, and from in front of the room's wall."""
    points = np.concatenate([item.vertices for item in items])
    span = float(np.linalg.norm(np.ptp(points, axis=0)))
    degrees = rng.choice(
        [rng.uniform(75, 89.9), rng.uniform(14, 40), rng.uniform(30, 70), rng.uniform(0, 12)],
        p=[0.28, 0.42, 0.24, 0.06],
    )
    elevation = np.radians(degrees)
    azimuth = rng.uniform(np.pi, 2 * np.pi)
    distance = span * rng.uniform(1.5, 5.5)
    target = points.mean(axis=0) + rng.normal(0, 0.08 * span, 3)
    away = np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    position = np.maximum(target + distance * away, (-np.inf, -np.inf, 0.02))
    focal = height * distance / span * rng.uniform(0.4, 1)
    up = np.array([0, 0, 1]) + rng.normal(0, 0.03, 3)
    return Camera.looking_at(position, target, up, width=width, height=height, focal_px=focal)


def photograph(rng: np.random.Generator, assets: Assets, tracer: Tracer, camera: Camera) -> tuple[Image, Array]:
    """The photo, and on a finer grid the index of the body that each pixel shows."""
    fine = camera.resized(round(_OVERSAMPLING * camera.width), round(_OVERSAMPLING * camera.height))
    linear, owners = tracer(fine, int(rng.integers(2**31)))
    bright = np.percentile(linear[::8, ::8].max(axis=2), rng.choice([60, 92])) + 1e-6
    exposure = min(rng.uniform(0.25, 1.15) / bright, rng.uniform(0.7, 2))
    image = as_bytes(255 * cv2.pow(linear.clip(0) * np.float32(exposure), 1 / 2.2))
    is_sky = owners < 0
    if is_sky.any():
        cv2.copyTo(materials.backdrop(rng, assets, fine.width, fine.height), is_sky.view(np.uint8), image)
    return cv2.resize(image, (camera.width, camera.height), interpolation=cv2.INTER_AREA), owners
