"""Where a rig's cameras look, and so which of them can measure."""

from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.camera_names import FEWEST_CAMERAS

_LEAST_CROSSING = 1 - np.cos(np.radians(10))
"""Axes within 10° of parallel do not say where along them they meet."""
_PULL_TO_MIDDLE = 1e-4
"""Too weak to move a point that the axes fix."""
_RAYS_A_SIDE = 17


def meeting_point(cameras: Collection[Camera]) -> Array:
    """The point that is nearest to the optical axes. If they are parallel, it is taken on the table."""
    across = [np.eye(3) - np.outer(*[camera.table_from_camera[:, 2]] * 2) for camera in cameras]
    weight = np.sum(across, axis=0)
    pull = np.sum([matrix @ camera.position for matrix, camera in zip(across, cameras, strict=True)], axis=0)
    if np.linalg.eigvalsh(weight)[0] < _LEAST_CROSSING:
        middle = np.mean([camera.position for camera in cameras], axis=0) * (1, 1, 0)
        weight += np.diag([_PULL_TO_MIDDLE, _PULL_TO_MIDDLE, 1])
        pull += _PULL_TO_MIDDLE * middle
    return np.linalg.lstsq(weight, pull, rcond=None)[0]


def measuring_cameras(cameras: Mapping[str, Camera], middle: Array | None) -> list[str]:
    """Those above the table that see `middle`, the most downward-looking first.

    Without a `middle`, they are the largest group that looks at one spot of the table.
    """
    above = {name: camera for name, camera in cameras.items() if camera.position[2] > 0}
    if middle is None:
        middle = _common_spot(list(above.values()))
    seeing = [name for name, camera in above.items() if middle is not None and camera.sees(middle)]
    return sorted(seeing, key=lambda name: cameras[name].table_from_camera[2, 2])


def sees_near(camera: Camera, point: Array, radius_m: float) -> bool:
    """Whether any of the image shows the ball of this radius around `point`."""
    across, down = (np.linspace(0, side - 1, _RAYS_A_SIDE) for side in (camera.width, camera.height))
    rays, offset = camera.rays(np.dstack(np.meshgrid(across, down))), point - camera.position
    nearest = rays * np.maximum(rays @ offset, 0)[..., None]
    return bool(camera.sees(point) or np.linalg.norm(nearest - offset, axis=-1).min() < radius_m)


def _common_spot(cameras: list[Camera]) -> Array | None:
    for count in range(len(cameras), FEWEST_CAMERAS - 1, -1):
        spots = [(meeting_point(group) * (1, 1, 0), group) for group in combinations(cameras, count)]
        seen = [(spot, group) for spot, group in spots if all(camera.sees(spot) for camera in group)]
        if seen:
            return min(seen, key=lambda pair: _off_axis(*pair))[0]
    return None


def _off_axis(spot: Array, cameras: Collection[Camera]) -> float:
    """The sum of the spot's distances from the optical axes."""
    return float(sum(np.linalg.norm(np.cross(spot - one.position, one.table_from_camera[:, 2])) for one in cameras))
