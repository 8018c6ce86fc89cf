"""Paints sun and litter into the photos of a capture."""

import cv2
import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.cuboid import Cuboid
from tests.support.sizes import Images


def _cover(camera: Camera, image: Image, corners: Array) -> Array:
    """How much of each pixel shows this polygon of the table."""
    outline = corners[:, None] + np.linspace(0, 1, 20)[:, None] * (np.roll(corners, -1, axis=0) - corners)[:, None]
    pixels = camera.project(outline.reshape(-1, 3)).clip(-1e4, 1e4).round().astype(np.int32)
    return cv2.GaussianBlur(cv2.fillPoly(np.zeros(image.shape[:2], np.float32), [pixels], [1]), (0, 0), 0.8)[..., None]


def _rectangle(centre: Array, size: Array, degrees: float) -> Array:
    return np.column_stack([cv2.boxPoints((centre.tolist(), size.tolist(), degrees)), np.zeros(4)])


def with_sun(rng: np.random.Generator, rig: Rig, _: Cuboid, images: Images) -> Images:
    """A warm stripe across the table and the box."""
    stripe = _rectangle(rng.uniform(-0.15, 0.15, 2), np.array([1.2, rng.uniform(0.04, 0.2)]), rng.uniform(0, 180))
    gain = rng.uniform(0.4, 0.9) * np.array([1.1, 1, 0.8])
    lit = {name: image * (1 + gain * _cover(rig.cameras[name], image, stripe)) for name, image in images.items()}
    return {name: image.clip(0, 255).astype(np.uint8) for name, image in lit.items()}


def with_litter(rng: np.random.Generator, rig: Rig, box: Cuboid, images: Images) -> Images:
    """Three scraps of 10 to 80 mm on the table, wherever the box does not hide them."""
    painted = dict(images)
    for _ in range(3):
        turn, away = rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.1) * box.length
        centre = box.centre[:2] + away * np.array([np.cos(turn), np.sin(turn)])
        scrap = _rectangle(centre, rng.uniform(0.01, 0.08, 2), rng.uniform(0, 180))
        colour = np.full(3, 235) if rng.random() < 0.6 else rng.uniform(20, 235, 3)
        for name, image in painted.items():
            hidden = cv2.convexHull(rig.cameras[name].project(box.corners()).round().astype(np.int32))
            cover = cv2.fillPoly(_cover(rig.cameras[name], image, scrap), [hidden], [0])
            painted[name] = (image + cover * (colour - image)).astype(np.uint8)
    return painted
