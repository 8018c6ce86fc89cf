"""One view, made ready for finding edges in it."""

import copy

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.images import reduced
from pickcell.perception.detection.views import OutlinedView

_PIXEL_M = (0.0005, 0.0012)
"""Edges are searched at between these sizes of a pixel, if the camera has them. Finer ones only show the material."""
_PIXELS_ACROSS = 200
_BLUR = cv2.getGaussianKernel(5, 0.6, cv2.CV_32F)


class EdgeImage:
    """A view's crop, at a resolution that suits the item's size."""

    def __init__(self, camera: Camera, view: OutlinedView, centre: Array, span_m: float) -> None:
        """The item is about `span_m` across, and at `centre`."""
        self.camera, self.view = camera, view
        height, width = view.crop.shape[:2]
        self.zoom = min(1, camera.metres_per_pixel(centre) / np.clip(span_m / _PIXELS_ACROSS, *_PIXEL_M))
        size = (max(1, round(width * self.zoom)), max(1, round(height * self.zoom)))
        self.metres_per_pixel = camera.metres_per_pixel(centre) / self.zoom
        self.metres_per_mask_pixel = camera.metres_per_pixel(centre) * view.maps.zoom
        self.pixels = cv2.sepFilter2D(reduced(view.crop, size), cv2.CV_32F, _BLUR, _BLUR)
        self.slide = np.zeros(2)
        """How far everything appears from where the camera's calibration puts it, in pixels of this image."""
        origin, zooms = np.array(view.origin), np.divide(size, (width, height))
        self._from_frame = np.column_stack([np.diag(zooms), (0.5 - origin) * zooms - 0.5])
        corner = view.maps.from_frame(0.5 / zooms + origin - 0.5)
        self._to_maps = np.column_stack([np.diag(1 / zooms / view.maps.scale), corner])

    @property
    def degrees_per_pixel(self) -> float:
        return float(np.degrees(1 / (self.zoom * self.camera.matrix[0, 0])))

    def slid(self, slide: Array) -> "EdgeImage":
        """The same image, from a camera that has turned a little further."""
        other = copy.copy(self)
        other.slide = self.slide + slide
        return other

    def project(self, points: Array) -> Array:
        return self.from_frame(self.camera.project(points) + self.slide / self.zoom)

    def outline_rays(self) -> Array:
        return self.camera.rays(self.view.maps.outline - self.slide / self.zoom)

    def from_frame(self, pixels: Array) -> Array:
        """Where pixels of the full frame are in this image."""
        return cv2.transform(pixels.reshape(1, -1, 2).astype(np.float32), self._from_frame).reshape(pixels.shape)

    def item_at(self, pixels: Array) -> Array:
        """The chance that these pixels, which come in rows and columns, show the item."""
        return self._sampled(self.view.maps.item, pixels)

    def seam_at(self, pixels: Array) -> Array:
        return self._sampled(self.view.maps.seam, pixels)

    def _sampled(self, chances: Array, pixels: Array) -> Array:
        return cv2.remap(chances, cv2.transform(pixels, self._to_maps), None, cv2.INTER_LINEAR) / np.float32(255)

    def outside_mask_px(self, points: Array) -> Array:
        """How far these points of space appear outside the mask, in its own pixels. Negative inside."""
        maps = self.view.maps
        return maps.at(maps.distance, self.camera.project(points) + self.slide / self.zoom) / maps.zoom

    def beyond_m(self, corners: Array, pixels: Array) -> Array:
        """How far each pixel is outside the convex body with these corners. Negative inside."""
        hull = cv2.convexHull(self.project(corners))[:, 0]
        sides = np.roll(hull, -1, axis=0) - hull
        outward = sides[:, ::-1] * (1, -1) / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-6)
        distances = pixels @ outward.T - (hull * outward).sum(axis=1)
        return distances.max(axis=-1) * self.metres_per_pixel


def edge_images(cameras: dict[str, Camera], views: list[OutlinedView]) -> list[EdgeImage]:
    across, pull = np.zeros((3, 3)), np.zeros(3)
    for view in views:
        camera = cameras[view.name]
        ray = camera.rays((view.maps.outline.min(axis=0) + view.maps.outline.max(axis=0)) / 2)
        across += np.eye(3) - np.outer(ray, ray)
        pull += camera.position - ray * (ray @ camera.position)
    centre = np.linalg.lstsq(across, pull, rcond=None)[0]
    span = max(np.ptp(view.maps.outline, axis=0).max() * cameras[view.name].metres_per_pixel(centre) for view in views)
    return [EdgeImage(cameras[view.name], view, centre, span) for view in views]
