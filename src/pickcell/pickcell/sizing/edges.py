"""One view, made ready for finding edges in it."""

from functools import cached_property

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.detection.change import around, exposed
from pickcell.detection.views import View
from pickcell.images import reduced
from pickcell.rig.camera import Camera

_FINEST_M = 0.0012
_BLUR = cv2.getGaussianKernel(5, 0.6, cv2.CV_32F)
_SUM, _SQUARE = np.ones((1, 3), np.float32), np.ones((3, 3), np.uint8)


class EdgeImage:
    """A view's crop at no more than about one pixel to the millimetre, beside the same part of the empty view."""

    def __init__(self, camera: Camera, view: View, empty: Image, focus: Array) -> None:
        self.camera, self.view = camera, view
        (x, y), (height, width) = view.origin, view.crop.shape[:2]
        zoom = min(1, camera.metres_per_pixel(focus) / _FINEST_M)
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        self.metres_per_pixel = camera.metres_per_pixel(focus) / zoom
        self.metres_per_change_pixel = camera.metres_per_pixel(focus) * view.zoom
        now, before = (reduced(image, size) for image in (view.crop, empty[y : y + height, x : x + width]))
        self.now = cv2.sepFilter2D(now, cv2.CV_32F, _BLUR, _BLUR)
        self.new = self.now - cv2.sepFilter2D(exposed(before, np.array(view.gain), now), -1, _BLUR, _BLUR)
        """What the empty view lacks."""
        self.changed = around(view.change, 2)
        """The part of the change map that is not blank."""
        self.silhouettes: dict[object, Array] = {}
        origin, zooms = np.array(view.origin), np.divide(size, (width, height))
        self._from_frame = np.column_stack([np.diag(zooms), (0.5 - origin) * zooms - 0.5])
        self._to_change_map = np.column_stack([np.diag(1 / zooms), 0.5 / zooms + origin - view.zoom / 2]) / view.zoom

    def project(self, points: Array) -> Array:
        return self.from_frame(self.camera.project(points))

    def from_frame(self, pixels: Array) -> Array:
        """Where pixels of the full frame are in this image."""
        return cv2.transform(pixels.reshape(1, -1, 2).astype(np.float32), self._from_frame).reshape(pixels.shape)

    @cached_property
    def light(self) -> Array:
        """Each pixel's brightness as a share of the empty view's, and the least and the most around it."""
        now = cv2.transform(self.now, _SUM) + 6
        light = now / (now - cv2.transform(self.new, _SUM))
        return cv2.merge([light, cv2.erode(light, _SQUARE), cv2.dilate(light, _SQUARE)])

    def on_change_map(self, pixels: Array) -> Array:
        """Where pixels of this image, which come in rows and columns, are in the view's change map."""
        return cv2.transform(pixels, self._to_change_map)

    def change_at(self, pixels: Array) -> Array:
        return cv2.remap(self.view.change, self.on_change_map(pixels), None, cv2.INTER_NEAREST)
