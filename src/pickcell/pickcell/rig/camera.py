"""The geometry of one calibrated camera."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from pickcell.arrays import Array


@dataclass(frozen=True, eq=False)
class Camera:
    """A lens as ROS describes it, and the pose of its optical frame (x right, y down, z ahead) on the table."""

    width: int
    height: int
    matrix: Array
    position: Array
    table_from_camera: Array
    distortion: Array = field(default_factory=lambda: np.zeros(5))
    """OpenCV's five (`plumb_bob`) or eight (`rational_polynomial`) coefficients."""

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

    def project(self, points: Array) -> Array:
        """Pixels of table points, over any leading dimensions. A point behind the camera lands far outside."""
        local = (points - self.position) @ self.table_from_camera
        depth = np.maximum(local[..., 2], 1e-3)
        x, y = local[..., 0] / depth, local[..., 1] / depth
        k1, k2, p1, p2, k3, k4, k5, k6 = [*self.distortion, 0, 0, 0][:8]
        # Far outside the image the polynomial folds back, so it is held at its value there.
        r2 = np.minimum(x * x + y * y, 2 * (self.width**2 + self.height**2) / (2 * self.matrix[0, 0]) ** 2)
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        u = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        v = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.stack([u, v], axis=-1) * self.matrix.diagonal()[:2] + self.matrix[:2, 2]

    def sees(self, points: Array) -> Array:
        pixels, ahead = self.project(points), (points - self.position) @ self.table_from_camera[:, 2] > 0
        return np.asarray(ahead & ((pixels >= 0) & (pixels <= (self.width - 1, self.height - 1))).all(axis=-1))

    def rays(self, pixels: Array) -> Array:
        """Unit directions in the table frame through `pixels`, over any leading dimensions."""
        ideal = cv2.undistortPoints(pixels.reshape(-1, 1, 2).astype(np.float64), self.matrix, self.distortion)
        rays = np.column_stack([ideal.reshape(-1, 2), np.ones(len(ideal))]) @ self.table_from_camera.T
        return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).reshape(*pixels.shape[:-1], 3)

    def resized(self, width: int, height: int) -> "Camera":
        """The camera whose image is this one's, resampled."""
        sx, sy = width / self.width, height / self.height
        scaling = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
        return replace(self, width=width, height=height, matrix=scaling @ self.matrix)

    def metres_per_pixel(self, point: Array) -> float:
        return float(np.linalg.norm(point - self.position) / self.matrix[0, 0])
