"""One view, resampled and smoothed for edge detection, with the projections into it."""

import math

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.camera import Camera
from pickcell.core.images import reduced
from pickcell.core.projection import Projection
from pickcell.perception.detection.views import OutlinedView
from pickcell.perception.detection.visual_hull import Cone
from pickcell.perception.sizing.cholesky import solve_one
from pickcell.perception.sizing.silhouettes import Silhouette

CHANNELS = 4
"""Red, green, blue and one that is unused. OpenCV interpolates four channels twice as fast as three."""
_REMAP_ROW_PX = 32
"""OpenCV vectorises along a row of the map, and takes what is left of the row one pixel at a time."""
_MAX_REMAP_ROWS = 32766
"""OpenCV's limit."""
_ITEM_SPAN_PX = 200
"""The crop is reduced until the item is this many pixels across, within the limits on a pixel's size."""
_MIN_PIXEL_M = 0.0005
"""Finer pixels only show the material."""
_MAX_PIXEL_M = 0.0012
_TRIANGULATION_DAMPING = np.full(3, 1e-9)
"""Gives parallel rays the point that is nearest the origin."""
_SMOOTHING_KERNEL = cv2.getGaussianKernel(ksize=5, sigma=0.6, ktype=cv2.CV_32F)


class EdgeImage:
    """A view's crop, at a resolution that suits the item's size."""

    def __init__(self, camera: Camera, view: OutlinedView, outline_rays: Array, centre: Array, span_m: float) -> None:
        """The item is about `span_m` across, and at `centre`. The camera sees its outline along `outline_rays`."""
        self.camera = camera
        self.view = view
        frame_pixel_m = camera.metres_per_pixel(centre)
        wanted_pixel_m = min(max(span_m / _ITEM_SPAN_PX, _MIN_PIXEL_M), _MAX_PIXEL_M)
        self.zoom = min(1, frame_pixel_m / wanted_pixel_m)
        self.metres_per_pixel = frame_pixel_m / self.zoom
        self.metres_per_mask_pixel = frame_pixel_m * view.maps.zoom
        self.shift = np.zeros(2)
        """How far everything appears from where the camera's calibration puts it, in pixels of this image."""

        height, width = view.crop.shape[:2]
        size = (max(1, round(width * self.zoom)), max(1, round(height * self.zoom)))
        colours = cv2.cvtColor(reduced(view.crop, size), cv2.COLOR_RGB2RGBA)
        self._pixels = cv2.sepFilter2D(colours, cv2.CV_32F, _SMOOTHING_KERNEL, _SMOOTHING_KERNEL)

        origin = np.array(view.origin)
        self._scale = np.array([size[0] / width, size[1] / height])
        self._offset = (0.5 - origin) * self._scale - 0.5
        self.project = Projection.of(camera, self._scale, self._offset)
        """Gives the pixels of table points in this image."""
        step_x, step_y = 1 / self._scale / view.maps.scale
        origin_x, origin_y = view.maps.from_frame(0.5 / self._scale + origin - 0.5)
        self._maps_from_image = np.array([[step_x, 0, origin_x], [0, step_y, origin_y]])
        self._outline_rays: Array | None = outline_rays

    @property
    def degrees_per_pixel(self) -> float:
        focal_px = self.zoom * self.camera.matrix[0, 0]
        return math.degrees(1 / focal_px)

    @property
    def shift_in_frame(self) -> Array:
        return self.shift / self.zoom

    @property
    def cone(self) -> Cone:
        return Cone(self.camera, self.outline_rays(), self.metres_per_mask_pixel)

    def shifted(self, shift: Array) -> "EdgeImage":
        """The same image, from a camera that has turned a little further."""
        # `copy.copy` takes several times as long.
        other = object.__new__(EdgeImage)
        vars(other).update(vars(self))
        other.shift = self.shift + shift
        other.project = self.project.moved(shift * self._scale / self.zoom)
        other._outline_rays = None
        return other

    def outline_rays(self) -> Array:
        if self._outline_rays is None:
            self._outline_rays = self.camera.rays(self.view.maps.outline - self.shift_in_frame)
        return self._outline_rays

    def from_frame(self, pixels: Array) -> Array:
        """Where pixels of the full frame are in this image."""
        return pixels * self._scale + self._offset

    def colours_at(self, pixels: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """Beyond the image, its border goes on. `pixels` are in single precision."""
        colours = cv2.remap(self._pixels, _as_map(pixels), None, interpolation, borderMode=cv2.BORDER_REPLICATE)
        return colours.reshape(*pixels.shape[:-1], CHANNELS)

    def item_at(self, pixels: Array) -> Array:
        """The probability that these pixels show the item."""
        return self._probability_at(self.view.maps.item, pixels)

    def seam_at(self, pixels: Array) -> Array:
        return self._probability_at(self.view.maps.seam, pixels)

    def _probability_at(self, probabilities: Array, pixels: Array) -> Array:
        in_maps = cv2.transform(_as_map(pixels), self._maps_from_image)
        levels = cv2.remap(probabilities, in_maps, None, cv2.INTER_LINEAR)
        return levels.reshape(pixels.shape[:-1]) / np.float32(255)

    def outside_mask_px(self, points: Array) -> Array:
        """How far these 3D points project outside the mask, in its own pixels. Negative inside."""
        maps = self.view.maps
        pixels = self.camera.project(points) + self.shift_in_frame
        return maps.at(maps.distance, pixels) / maps.zoom

    def silhouette_of(self, corners: Array) -> Silhouette:
        """Of the convex body with these corners."""
        return Silhouette(self.project(corners))

    def outside_silhouette_m(self, corners: Array, pixels: Array) -> Array:
        """How far each pixel is outside the silhouette of the convex body with these corners. Negative inside."""
        return self.silhouette_of(corners).outside_px(pixels) * self.metres_per_pixel


def _as_map(pixels: Array) -> Array:
    """The pixels in the rows and columns that OpenCV samples fastest."""
    rows, left_over = divmod(pixels.size // 2, _REMAP_ROW_PX)
    if left_over or rows > _MAX_REMAP_ROWS:
        return pixels.reshape(-1, *pixels.shape[-2:])
    return pixels.reshape(rows, _REMAP_ROW_PX, 2)


def edge_images(cameras: dict[str, Camera], views: list[OutlinedView]) -> list[EdgeImage]:
    view_cameras = [cameras[view.name] for view in views]
    outlines = [np.ascontiguousarray(view.maps.outline.T) for view in views]
    lows = np.array([outline.min(axis=1) for outline in outlines])
    highs = np.array([outline.max(axis=1) for outline in outlines])
    # The ray through each outline's middle comes last.
    rays = [
        camera.rays(np.vstack([view.maps.outline, middle]))
        for camera, view, middle in zip(view_cameras, views, (lows + highs) / 2, strict=True)
    ]
    centre = _triangulated(view_cameras, np.array([view_rays[-1] for view_rays in rays]))
    spans_m = (highs - lows).max(axis=1) * [camera.metres_per_pixel(centre) for camera in view_cameras]
    span_m = float(spans_m.max())
    return [
        EdgeImage(camera, view, view_rays[:-1], centre, span_m)
        for camera, view, view_rays in zip(view_cameras, views, rays, strict=True)
    ]


def _triangulated(cameras: list[Camera], rays: Array) -> Array:
    """The point nearest to these rays, one from each camera, by least squares."""
    positions = np.array([camera.position for camera in cameras])
    normal_matrix = len(rays) * np.eye(3) - rays.T @ rays
    right_side = positions.sum(axis=0) - (rays * positions).sum(axis=1) @ rays
    return solve_one(normal_matrix, _TRIANGULATION_DAMPING, right_side)
