"""One view, resampled and smoothed for edge detection, with the projections into it."""

import copy

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.images import reduced
from pickcell.perception.detection.views import OutlinedView

_ITEM_SPAN_PX = 200
"""The crop is reduced until the item is this many pixels across, within the limits on a pixel's size."""
_MIN_PIXEL_M = 0.0005
"""Finer pixels only show the material."""
_MAX_PIXEL_M = 0.0012
_SMOOTHING_KERNEL = cv2.getGaussianKernel(ksize=5, sigma=0.6, ktype=cv2.CV_32F)


class EdgeImage:
    """A view's crop, at a resolution that suits the item's size."""

    def __init__(self, camera: Camera, view: OutlinedView, centre: Array, span_m: float) -> None:
        """The item is about `span_m` across, and at `centre`."""
        self.camera = camera
        self.view = view
        frame_pixel_m = camera.metres_per_pixel(centre)
        wanted_pixel_m = np.clip(span_m / _ITEM_SPAN_PX, _MIN_PIXEL_M, _MAX_PIXEL_M)
        self.zoom = min(1, frame_pixel_m / wanted_pixel_m)
        self.metres_per_pixel = frame_pixel_m / self.zoom
        self.metres_per_mask_pixel = frame_pixel_m * view.maps.zoom
        self.shift = np.zeros(2)
        """How far everything appears from where the camera's calibration puts it, in pixels of this image."""

        height, width = view.crop.shape[:2]
        size = (max(1, round(width * self.zoom)), max(1, round(height * self.zoom)))
        self.pixels = cv2.sepFilter2D(reduced(view.crop, size), cv2.CV_32F, _SMOOTHING_KERNEL, _SMOOTHING_KERNEL)

        origin = np.array(view.origin)
        zoom_xy = np.divide(size, (width, height))
        self._image_from_frame = np.column_stack([np.diag(zoom_xy), (0.5 - origin) * zoom_xy - 0.5])
        origin_in_maps = view.maps.from_frame(0.5 / zoom_xy + origin - 0.5)
        self._maps_from_image = np.column_stack([np.diag(1 / zoom_xy / view.maps.scale), origin_in_maps])

    @property
    def degrees_per_pixel(self) -> float:
        focal_px = self.zoom * self.camera.matrix[0, 0]
        return float(np.degrees(1 / focal_px))

    @property
    def shift_in_frame(self) -> Array:
        return self.shift / self.zoom

    def shifted(self, shift: Array) -> "EdgeImage":
        """The same image, from a camera that has turned a little further."""
        other = copy.copy(self)
        other.shift = self.shift + shift
        return other

    def project(self, points: Array) -> Array:
        return self.from_frame(self.camera.project(points) + self.shift_in_frame)

    def outline_rays(self) -> Array:
        return self.camera.rays(self.view.maps.outline - self.shift_in_frame)

    def from_frame(self, pixels: Array) -> Array:
        """Where pixels of the full frame are in this image."""
        row = pixels.reshape(1, -1, 2).astype(np.float32)
        return cv2.transform(row, self._image_from_frame).reshape(pixels.shape)

    def item_at(self, pixels: Array) -> Array:
        """The probability that these pixels, which come in rows and columns, show the item."""
        return self._probability_at(self.view.maps.item, pixels)

    def seam_at(self, pixels: Array) -> Array:
        return self._probability_at(self.view.maps.seam, pixels)

    def _probability_at(self, probabilities: Array, pixels: Array) -> Array:
        in_maps = cv2.transform(pixels, self._maps_from_image)
        return cv2.remap(probabilities, in_maps, None, cv2.INTER_LINEAR) / np.float32(255)

    def outside_mask_px(self, points: Array) -> Array:
        """How far these 3D points project outside the mask, in its own pixels. Negative inside."""
        maps = self.view.maps
        pixels = self.camera.project(points) + self.shift_in_frame
        return maps.at(maps.distance, pixels) / maps.zoom

    def silhouette_of(self, corners: Array) -> tuple[Array, Array]:
        """The silhouette of the convex body with these corners, as each side's outward normal and offset."""
        hull = cv2.convexHull(self.project(corners))[:, 0]
        sides = np.roll(hull, -1, axis=0) - hull
        normals = sides[:, ::-1] * (1, -1) / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-6)
        return normals, (hull * normals).sum(axis=1)

    def outside_silhouette_m(self, corners: Array, pixels: Array) -> Array:
        """How far each pixel is outside the silhouette of the convex body with these corners. Negative inside."""
        normals, offsets = self.silhouette_of(corners)
        distances_px = pixels @ normals.T - offsets
        return distances_px.max(axis=-1) * self.metres_per_pixel


def edge_images(cameras: dict[str, Camera], views: list[OutlinedView]) -> list[EdgeImage]:
    centre = _triangulate_centre(cameras, views)
    spans_m = [np.ptp(view.maps.outline, axis=0).max() * cameras[view.name].metres_per_pixel(centre) for view in views]
    return [EdgeImage(cameras[view.name], view, centre, max(spans_m)) for view in views]


def _triangulate_centre(cameras: dict[str, Camera], views: list[OutlinedView]) -> Array:
    """The point nearest to the rays through the middles of the outlines, by least squares."""
    normal_matrix = np.zeros((3, 3))
    right_side = np.zeros(3)
    for view in views:
        camera = cameras[view.name]
        outline = view.maps.outline
        ray = camera.rays((outline.min(axis=0) + outline.max(axis=0)) / 2)
        normal_matrix += np.eye(3) - np.outer(ray, ray)
        right_side += camera.position - ray * (ray @ camera.position)
    return np.linalg.lstsq(normal_matrix, right_side, rcond=None)[0]
