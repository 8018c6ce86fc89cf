"""Random items for path-traced scenes, alone and in the arrangements that must be refused."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES
from pickcell_train.rendering import meshes
from pickcell_train.rendering.artwork import mottle, paint_faces
from pickcell_train.rendering.materials import Assets, any_colour, as_bytes, plain, with_label, wrapper
from pickcell_train.rendering.meshes import Body

_SKINS = np.array([[235, 190, 165], [205, 150, 115], [150, 100, 70], [90, 58, 42]])


def carton_size(rng: np.random.Generator) -> Array:
    return rng.uniform((0.12, 0.08, 0.03), (0.42, 0.32, 0.32))


def carton_faces(rng: np.random.Generator, size: Array) -> dict[str, Image]:
    faces = paint_faces(rng, "carton", size * 1000, 0.22 / size.max())
    usual = np.median(faces["-y"], axis=(0, 1))
    tint = any_colour(rng) / usual if rng.random() < 0.35 else np.ones(3)
    flutes = rng.choice([0, rng.uniform(0, 0.06)])
    rim = rng.choice([1, 1, rng.uniform(0.7, 1.2)])
    slit = rng.choice([1, rng.uniform(0.2, 0.8)])
    for name, face in faces.items():
        shade = np.repeat(1 + flutes * mottle(rng, 1, face.shape[1], rng.uniform(1, 6)), len(face), axis=0)
        shade[[0, -1]] = rim
        shade[:, [0, -1]] = rim
        if name == "top":
            shade[len(face) // 2] *= slit
        faces[name] = as_bytes(face * shade[..., None] * tint.astype(np.float32))
        if rng.random() < 0.3:
            faces[name] = with_label(rng, faces[name])
    return faces


def carton(rng: np.random.Generator, size: Array, faces: dict[str, Image] | None = None) -> Body:
    faces = faces or carton_faces(rng, size)
    edge_radius = rng.uniform(0.015, 0.065) ** 2
    return Body("carton", meshes.box(size, faces, edge_radius)).finished(rng.uniform(0.45, 1))


def open_carton(rng: np.random.Generator, _: Assets) -> Body:
    size = carton_size(rng)
    body = carton(rng, size)
    depth = size[1] / 2
    open_flaps = rng.integers(1, 3)
    for side in (-1, 1)[:open_flaps]:
        angle = rng.uniform(0.08, 1.5) ** 2
        hinge = size * np.array([[-0.5, side / 2, 1], [0.5, side / 2, 1]])
        free = hinge + depth * np.array([0, -side * np.cos(angle), np.sin(angle)])
        body.surfaces.append(meshes.patch(np.array([hinge, free]), body.surfaces[1].texture))
    return body


def product_box(rng: np.random.Generator, assets: Assets) -> Body:
    size = rng.permutation(rng.uniform((0.14, 0.08, 0.025), (0.36, 0.25, 0.18)))
    colour = any_colour(rng)
    if rng.random() < 0.3:
        faces = {name: plain(rng, colour) for name in FACES}
        for row in rng.integers(128, size=rng.integers(4)):
            faces["-y"][row, 4:-4] //= 2
    else:
        faces = {name: wrapper(rng, assets, colour) for name in FACES}
    edge_radius = rng.choice([0.0005, 0.002, 0.02])
    return Body("item", meshes.box(size, faces, edge_radius)).finished(rng.uniform(0.2, 0.8))


def polybag(rng: np.random.Generator, assets: Assets) -> Body:
    colour = any_colour(rng)
    printed = rng.random() < 0.3
    texture = wrapper(rng, assets, colour) if printed else plain(rng, colour, 224, 192)
    if rng.random() < 0.75:
        texture = with_label(rng, texture)
    size = rng.uniform((0.18, 0.14, 0.025), (0.4, 0.3, 0.13))
    surfaces = meshes.pillow(rng, size, texture, wrinkle=rng.uniform(0.005, 0.05))
    return Body("polybag", surfaces).finished(rng.uniform(0.2, 0.55))


def envelope(rng: np.random.Generator, _: Assets) -> Body:
    colour = rng.choice([any_colour(rng), np.full(3, 232), np.array([215, 170, 95])]) * rng.uniform(0.92, 1.05, 3)
    texture = plain(rng, colour, 224, 176)
    if rng.random() < 0.85:
        texture = with_label(rng, texture)
    size = rng.uniform((0.16, 0.11, 0.003), (0.36, 0.27, 0.02))
    surfaces = meshes.pillow(rng, size, texture, wrinkle=rng.uniform(0, 0.012))
    return Body("envelope", surfaces).finished(rng.uniform(0.5, 1))


def vessel(rng: np.random.Generator, assets: Assets) -> Body:
    """A bottle, a can, a tub or a ball, standing or lying."""
    shoulder = rng.uniform(0.45, 0.8)
    neck = rng.uniform(0.25, 0.7)
    taper = rng.uniform(0.65, 0.95)
    arc = np.linspace(0, np.pi, 14)
    profiles = (
        [(0, 0.9), (0.03, 1), (shoulder, 1), (shoulder + 0.05, 0.9), (0.9, neck), (0.9, neck + 0.05), (1, neck + 0.05)],
        [(0, 0.96), (0.02, 1), (0.98, 1), (1, 0.96)],
        [(0, 1), (0.1, 1), (0.1, 0.92), (0.95, taper * 0.92), (1, taper * 0.85)],
        [(0, taper * 0.9), (0.88, 0.94), (0.88, 1), (1, 1)],
        np.column_stack([(1 - np.cos(arc)) / 2, np.sin(arc)]),
    )
    kind = rng.choice(len(profiles), p=[0.35, 0.25, 0.15, 0.15, 0.1])
    is_bottle_or_can = kind < 2
    width = rng.uniform(0.06, 0.14)
    length_ratio = rng.choice([1, rng.uniform(1, 1.8)])
    height_ratio = rng.uniform(1, 3.5) if is_bottle_or_can else rng.uniform(0.4, 1.3)
    size = width * np.array([length_ratio, 1, height_ratio])
    colour = np.full(3, 238) if rng.random() < 0.2 else any_colour(rng)
    texture = wrapper(rng, assets, colour) if rng.random() < 0.65 else plain(rng, colour)
    lid = plain(rng, colour if rng.random() < 0.5 else any_colour(rng))
    for radius in np.sort(rng.integers(8, 62, rng.integers(3)))[::-1].tolist():
        cv2.circle(lid, (64, 64), radius, any_colour(rng).tolist(), cv2.FILLED)
    if rng.random() < 0.5:
        texture[: len(texture) // 9] = lid[0, 0]
    squareness = rng.choice([2, 2, 3, 6])
    body = Body("item", meshes.lathe(size, np.array(profiles[kind]), squareness, texture, lid))
    body = body.finished(roughness=rng.uniform(0.15, 0.7), metallic=rng.choice([0, 0, 0, 0.7]))
    pitch = np.pi / 2 if rng.random() < 0.25 else 0
    return body.moved(np.zeros(3), (0, pitch, 0)).grounded()


def scanned(rng: np.random.Generator, assets: Assets) -> Body:
    scan = assets.scan(rng)
    texture = scan.texture[..., rng.permutation(3)]
    if rng.random() < 0.3:
        texture = cv2.cvtColor(cv2.cvtColor(texture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    body = Body("item", [replace(scan, texture=np.ascontiguousarray(texture))]).finished(rng.uniform(0.25, 0.9))
    scale = max(1, 0.15 / np.ptp(body.vertices, axis=0).max())
    return body.moved(np.zeros(3), (rng.choice([0, 0, np.pi / 2]), 0, 0), scale).grounded()


def single(rng: np.random.Generator, assets: Assets) -> Body:
    if rng.random() < 0.25:
        return carton(rng, carton_size(rng))
    makers = (open_carton, product_box, polybag, envelope, vessel, scanned)
    make = makers[rng.choice(len(makers), p=[0.06, 0.16, 0.18, 0.17, 0.25, 0.18])]
    return make(rng, assets)


def carton_pair(rng: np.random.Generator) -> list[Body]:
    """Side by side or stacked, and often so alike that together they make one box."""
    size = carton_size(rng) * 0.8
    axis = rng.choice([0, 1, 2, 2])
    faces = carton_faces(rng, size)
    difference = rng.random()
    is_unrelated = difference > 0.7
    other_size = size.copy()
    if is_unrelated:
        other_size *= rng.uniform(0.5, 1.1, 3)
    elif difference > 0.5:
        other_size[axis] *= rng.uniform(0.15, 1)
    other_faces = faces if difference < 0.3 else None
    misalignment = 0.02 if is_unrelated else rng.choice([0, 0.001])
    shift = np.append(rng.normal(0, misalignment, 2), 0)
    if axis == 2:
        shift[axis] = size[2]
    else:
        gap = rng.uniform(0, 0.1) ** 2
        shift[axis] = (size + other_size)[axis] / 2 + gap
    return [carton(rng, size, faces), carton(rng, other_size, other_faces).moved(shift)]


def any_pair(rng: np.random.Generator, assets: Assets) -> list[Body]:
    """Something lies on a carton, or two items stand near each other."""
    if rng.random() < 0.4:
        size = carton_size(rng)
        make = (envelope, polybag, single)[rng.integers(3)]
        upper = make(rng, assets)
        scale = min(1, *(size / np.ptp(upper.vertices, axis=0))[:2]) * rng.uniform(0.6, 1.05)
        return [carton(rng, size), upper.moved(size * (0, 0, 1), (0, 0, rng.normal(0, 0.15)), scale)]
    first = single(rng, assets)
    second = single(rng, assets).moved(np.zeros(3), (0, 0, rng.uniform(0, 6.3)))
    apart = first.vertices[:, 0].max() - second.vertices[:, 0].min() + rng.uniform(0, 0.35) ** 2
    return [first, second.moved(np.array([apart, rng.normal(0, 0.05), 0]))]


def arm(rng: np.random.Generator, fingertips: Array) -> Body:
    """A bare or gloved hand, with its sleeve, that reaches for this point from any side."""
    skin = plain(rng, _SKINS[rng.integers(4)] * rng.uniform(0.9, 1.08, 3))
    glove = skin if rng.random() < 0.7 else plain(rng, any_colour(rng))
    surfaces = [meshes.limb(np.array([0.1, 0, 0]), np.array([0.17, 0, 0]), (0.043, 0.017), glove)]
    spread = rng.uniform(1, 2)
    curl = rng.uniform(0, 0.05)
    for y, tip in zip((-0.03, -0.01, 0.01, 0.03), (0.015, 0, 0.005, 0.03), strict=True):
        surfaces.append(meshes.limb(np.array([0.1, y, 0]), np.array([tip, y * spread, -curl]), (0.009, 0.009), glove))
    thumb = rng.choice([-1, 1]) * np.array([0, 0.035, 0])
    surfaces.append(meshes.limb(thumb + np.array([0.16, 0, 0]), 2.2 * thumb + (0.09, 0, -curl), (0.011, 0.011), glove))
    elbow = np.array([0.9, rng.normal(0, 0.12), 0.05])
    cuff = rng.uniform(0.21, 0.6)
    surfaces.append(meshes.limb(np.array([0.19, 0, 0]), elbow, (0.034, 0.028), skin))
    sleeve = plain(rng, any_colour(rng))
    surfaces.append(meshes.limb(elbow * cuff / 0.9, elbow * 1.5, (0.052, 0.046), sleeve))
    roll = rng.normal(0, 0.6)
    pitch = -rng.uniform(0, 0.7)
    yaw = rng.uniform(0, 6.3)
    return Body("hand", surfaces).moved(fingertips, (roll, pitch, yaw))
