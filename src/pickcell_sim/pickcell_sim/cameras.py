"""The simulated cameras."""

import numpy as np

from pickcell.core.camera import Camera

OVERVIEW = "overview"


def rig_cameras() -> dict[str, Camera]:
    """5 MP, which puts over two pixels on the narrowest bar of a label."""

    def camera(position: tuple[float, ...], up: tuple[float, ...]) -> Camera:
        target = np.array([0, 0, 0.1])
        return Camera.looking_at(np.array(position), target, np.array(up), width=2448, height=2048, focal_px=4000)

    return {
        "top": camera((0, 0, 1.5), (0, 1, 0)),
        "front": camera((0, -1.24, 0.6), (0, 0, 1)),
        "rear": camera((0, 1.24, 0.6), (0, 0, 1)),
    }


def overview_camera() -> Camera:
    """Films the animation. No node sees its pictures."""
    position, target = np.array([0.75, -2.7, 2.1]), np.array([-0.7, 0, 0.2])
    return Camera.looking_at(position, target, np.array([0, 0, 1]), width=560, height=400, focal_px=600)
