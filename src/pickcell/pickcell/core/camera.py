"""The geometry of one calibrated camera."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pickcell.core.arrays import Array

LENS_MODELS = {"equidistant": 4, "plumb_bob": 5, "rational_polynomial": 8}
"""How many distortion coefficients each has."""
_SLOPES = np.tan(np.radians(np.linspace(0, 87, 4000)))


@dataclass(frozen=True, eq=False)
class Camera:
    """A lens as ROS describes it, and the pose of its optical frame (x right, y down, z ahead) on the table."""

    width: int
    height: int
    matrix: Array
    position: Array
    table_from_camera: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    """In OpenCV's order. Their number tells the lens model."""

    @classmethod
    def looking_at(
        cls, position: Array, target: Array, up: Array, *, width: int, height: int, focal_px: float
    ) -> "Camera":
        """A camera without distortion, aimed at `target`."""
        ahead = (target - position) / np.linalg.norm(target - position)
        right = np.cross(ahead, up)
        right /= np.linalg.norm(right)
        matrix = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
        return cls(width, height, matrix, position, np.column_stack([right, np.cross(ahead, right), ahead]))

    @property
    def lens_model(self) -> str:
        return next(name for name, count in LENS_MODELS.items() if count == len(self.distortion))

    def project(self, points: Array) -> Array:
        """Pixels of table points, over any leading dimensions. A point behind the camera lands far outside."""
        # With one row for each coordinate, NumPy's inner loops are long.
        local = self.table_from_camera.T @ points.reshape(-1, 3).T - self._position_in_camera
        x, y = ideal = local[:2] / np.maximum(local[2], 1e-3)
        if self._bends:
            # Outside the image the polynomial folds back, so it is held at its last value.
            ideal = ideal * self._radial(np.minimum(x * x + y * y, self._radii[0][-1] ** 2))
            if self._slants:
                ideal += self._tangential(x, y)
        pixels = ideal * self.matrix.diagonal()[:2, None] + self.matrix[:2, 2:]
        return np.ascontiguousarray(pixels.T).reshape(*points.shape[:-1], 2)

    def sees(self, points: Array) -> Array:
        (x, y), axis = np.moveaxis(self.project(points), -1, 0), self.table_from_camera[:, 2]
        ahead = points @ axis > self.position @ axis
        return np.asarray(ahead & (x >= 0) & (y >= 0) & (x <= self.width - 1) & (y <= self.height - 1))

    def rays(self, pixels: Array) -> Array:
        """Unit directions in the table frame through `pixels`, over any leading dimensions."""
        seen = (np.ascontiguousarray(pixels.reshape(-1, 2).T) - self.matrix[:2, 2:]) / self.matrix.diagonal()[:2, None]
        (ideal, bent), rays = self._radii, np.ones((3, seen.shape[1]))
        rays[:2] = seen
        for _ in range(6 if self._slants else self._bends):
            u, v = radial = seen - self._tangential(*rays[:2]) if self._slants else seen
            rays[:2] = radial * np.interp(np.sqrt(u * u + v * v), bent, ideal / bent)
        rays /= np.sqrt(np.square(rays).sum(axis=0))
        return (self.table_from_camera @ rays).T.reshape(*pixels.shape[:-1], 3)

    def resized(self, width: int, height: int) -> "Camera":
        """The camera whose image is this one's, resampled."""
        sx, sy = width / self.width, height / self.height
        scaling = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return replace(self, width=width, height=height, matrix=scaling @ self.matrix)

    def cropped(self, x: int, y: int, width: int, height: int) -> "Camera":
        return replace(self, width=width, height=height, matrix=self.matrix - np.outer((x, y, 0), (0, 0, 1)))

    def metres_per_pixel(self, point: Array) -> float:
        return float(np.linalg.norm(point - self.position) / self.matrix[0, 0])

    def _radial(self, r2: Array) -> Array:
        if len(self.distortion) == LENS_MODELS["equidistant"]:
            k1, k2, k3, k4 = self.distortion
            a2 = np.square(angle := np.arctan(radius := np.sqrt(r2 + 1e-24)))
            return angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4)))) / radius
        k1, k2, _, _, k3, k4, k5, k6 = [*self.distortion, 0, 0, 0][:8]
        above = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return above / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) if k4 or k5 or k6 else above

    def _tangential(self, x: Array, y: Array) -> Array:
        (p1, p2), squares = self.distortion[2:4], np.array([x * x, x * y, y * y])
        hold = np.minimum(1, self._radii[0][-1] ** 2 / (squares[0] + squares[2] + 1e-24))
        return np.array([[3 * p2, 2 * p1, p2], [p1, 2 * p2, 3 * p1]]) @ squares * hold

    @cached_property
    def _bends(self) -> bool:
        return self.lens_model == "equidistant" or bool(self.distortion.any())

    @cached_property
    def _slants(self) -> bool:
        return self.lens_model != "equidistant" and bool(self.distortion[2:4].any())

    @cached_property
    def _position_in_camera(self) -> Array:
        return self.table_from_camera.T @ self.position[:, None]

    @cached_property
    def _radii(self) -> tuple[Array, Array]:
        """Distances from the axis before and after the lens, until the latter turns back or is well past the image."""
        ideal = _SLOPES + 1e-9
        bent = ideal * self._radial(ideal**2)
        corner = np.maximum(self.matrix[:2, 2], (self.width, self.height) - self.matrix[:2, 2])
        sound = (np.diff(bent) > 0) & (bent[1:] < 1.3 * np.linalg.norm(corner / self.matrix.diagonal()[:2]))
        count = int(np.append(sound, False).argmin()) + 1
        return ideal[:count], bent[:count]
