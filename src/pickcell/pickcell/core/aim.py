"""Where a rig's cameras look, and so which of them can measure."""

from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.camera_names import FEWEST_CAMERAS

_MIN_EIGENVALUE = 1 - np.cos(np.radians(10))
"""Of the normal equations. Axes within 10° of parallel do not say where along them they meet."""
_MIDDLE_PRIOR_WEIGHT = 1e-4
"""Too weak to move a point that the axes fix."""
_RAYS_PER_SIDE = 17
_ONTO_TABLE = (1, 1, 0)


def meeting_point(cameras: Collection[Camera]) -> Array:
    """The point that is nearest to the optical axes, by least squares. If they are parallel, it is on the table."""
    axes = [_optical_axis(camera) for camera in cameras]
    projectors = [np.eye(3) - np.outer(axis, axis) for axis in axes]
    normal_matrix = np.sum(projectors, axis=0)
    right_side = np.sum([matrix @ camera.position for matrix, camera in zip(projectors, cameras, strict=True)], axis=0)
    if np.linalg.eigvalsh(normal_matrix)[0] < _MIN_EIGENVALUE:
        middle = np.mean([camera.position for camera in cameras], axis=0) * _ONTO_TABLE
        normal_matrix += np.diag([_MIDDLE_PRIOR_WEIGHT, _MIDDLE_PRIOR_WEIGHT, 1])
        right_side += _MIDDLE_PRIOR_WEIGHT * middle
    return np.linalg.lstsq(normal_matrix, right_side, rcond=None)[0]


def measuring_cameras(cameras: Mapping[str, Camera], middle: Array | None) -> list[str]:
    """Those above the table that see `middle`, the most downward-looking first.

    Without a `middle`, they are the largest group that looks at one spot of the table.
    """
    above = {name: camera for name, camera in cameras.items() if camera.position[2] > 0}
    if middle is None:
        middle = _common_spot(list(above.values()))
    if middle is None:
        return []
    seeing = [name for name, camera in above.items() if camera.sees(middle)]
    return sorted(seeing, key=lambda name: _optical_axis(cameras[name])[2])


def sees_near(camera: Camera, point: Array, radius_m: float) -> bool:
    """Whether any of the image shows the ball of this radius around `point`."""
    columns = np.linspace(0, camera.width - 1, _RAYS_PER_SIDE)
    rows = np.linspace(0, camera.height - 1, _RAYS_PER_SIDE)
    rays = camera.rays(np.dstack(np.meshgrid(columns, rows)))
    offset = point - camera.position
    nearest_on_rays = rays * np.maximum(rays @ offset, 0)[..., None]
    return bool(camera.sees(point) or np.linalg.norm(nearest_on_rays - offset, axis=-1).min() < radius_m)


def _optical_axis(camera: Camera) -> Array:
    return camera.table_from_camera[:, 2]


def _common_spot(cameras: list[Camera]) -> Array | None:
    """The point of the table at which the largest group of cameras looks."""
    for count in range(len(cameras), FEWEST_CAMERAS - 1, -1):
        spots = []
        distances = []
        for group in combinations(cameras, count):
            spot = meeting_point(group) * _ONTO_TABLE
            if all(camera.sees(spot) for camera in group):
                spots.append(spot)
                distances.append(_off_axis(spot, group))
        if spots:
            return spots[np.argmin(distances)]
    return None


def _off_axis(spot: Array, cameras: Collection[Camera]) -> float:
    """The sum of the spot's distances from the optical axes."""
    return float(sum(np.linalg.norm(np.cross(spot - camera.position, _optical_axis(camera))) for camera in cameras))
