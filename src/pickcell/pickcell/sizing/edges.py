"""Samples one view across a box's edges."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.cuboid import Cuboid
from pickcell.detection.change import exposed
from pickcell.detection.views import View
from pickcell.rig.camera import Camera
from pickcell.sizing.model import Edges

STRETCHES = 8
"""Each edge is searched in this many stretches."""
_SAMPLES = 4
_CORNER_PX = 5
_FINEST_M = 0.0012
_ALONG = np.linspace(-1, 1, STRETCHES * _SAMPLES)
MIDDLES = _ALONG.reshape(STRETCHES, _SAMPLES).mean(axis=1)
_SUM = np.ones(3, np.float32)


@dataclass(frozen=True)
class Profiles:
    """By edge, stretch and offset."""

    strength: Array
    """The change of colour per pixel."""
    new: Array
    """The same, less what the empty view has there: an edge of the background is no edge of the item."""
    rise: Array
    """The change per pixel as a share of the brightness."""
    pixels: Array

    def peaks(self) -> Array:
        """Leaves out the first and the last offset."""
        middle = self.strength[..., 1:-1]
        return np.asarray((middle >= self.strength[..., :-2]) & (middle > self.strength[..., 2:]))


class EdgeImage:
    """A view's crop at no more than about one pixel to the millimetre, beside the same part of the empty view."""

    def __init__(self, camera: Camera, view: View, empty: Image, focus: Array) -> None:
        self.camera, self.view = camera, view
        (x, y), (height, width) = view.origin, view.crop.shape[:2]
        zoom = min(1, camera.metres_per_pixel(focus) / _FINEST_M)
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        self.metres_per_pixel = camera.metres_per_pixel(focus) / zoom
        self.metres_per_change_pixel = camera.metres_per_pixel(focus) * view.zoom
        self._origin, self._zoom = np.array(view.origin), np.divide(size, (width, height))
        now, before = (
            cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            for image in (view.crop, empty[y : y + height, x : x + width])
        )
        self.now = cv2.GaussianBlur(now.astype(np.float32), (5, 5), 0.6)
        self.before = cv2.GaussianBlur(exposed(before, np.array(view.gain), now), (5, 5), 0.6)

    def project(self, points: Array) -> Array:
        return np.asarray((self.camera.project(points) - self._origin + 0.5) * self._zoom - 0.5, np.float32)

    @cached_property
    def light(self) -> Array:
        """Each pixel's brightness as a share of the empty view's."""
        return np.asarray((self.now @ _SUM + 6) / (self.before @ _SUM + 6))

    def edges_of(self, box: Cuboid) -> Edges:
        return Edges.seen_from(self.camera.position, box, _CORNER_PX * self.metres_per_pixel)

    def on_change_map(self, pixels: Array) -> Array:
        """Where pixels of this image, which come in rows and columns, are in the view's change map."""
        scaling = np.column_stack([np.diag(1 / self._zoom), 0.5 / self._zoom + self._origin - self.view.zoom / 2])
        return cv2.transform(pixels, scaling / self.view.zoom)

    def change_at(self, pixels: Array) -> Array:
        return cv2.remap(self.view.change, self.on_change_map(pixels), None, cv2.INTER_NEAREST)

    def profiles(self, edges: Edges, offsets: Array, shifts: Array | float = 0) -> Profiles:
        """`offsets` are evenly spaced pixels across the edges, about the stretches' `shifts`. The ends are lost."""
        box, count = edges.box, len(edges.numbers)
        points = (edges.unit_points(_ALONG) * box.size / 2) @ box.rotation.T + box.centre
        step = (edges.across @ box.rotation.T)[:, None] * self.metres_per_pixel * offsets[-1]
        inner, middle, outer = self.project(np.stack([points - step, points, points + step]))
        middle += (
            (outer - inner)
            / 2
            * np.repeat(np.broadcast_to(shifts, (count, STRETCHES)), _SAMPLES, 1)[..., None]
            / offsets[-1]
        )
        shares = (offsets / offsets[-1] / 2).astype(np.float32)
        x, y = (
            (middle[..., axis, None] + (outer - inner)[..., axis, None] * shares).reshape(-1, len(offsets))
            for axis in (0, 1)
        )
        spacing = float(offsets[1] - offsets[0])
        colours, empty = (_sampled(image, x, y, cubic=spacing < 1) for image in (self.now, self.before))
        now, before = ((values[:, :, 2:] - values[:, :, :-2]) / (2 * spacing) for values in (colours, empty))
        strength, difference = (np.sqrt(np.square(slopes) @ _SUM) for slopes in (now, now - before))
        rise = (now * now * now / (colours[:, :, 1:-1] + 10)) @ _SUM / (np.square(strength) + 1e-3)
        pixels = cv2.merge([np.ascontiguousarray(axis[_SAMPLES // 2 :: _SAMPLES, 1:-1]) for axis in (x, y)])
        return Profiles(strength, np.minimum(strength, difference), rise, pixels)


def _sampled(image: Array, x: Array, y: Array, *, cubic: bool) -> Array:
    """The colours across each stretch of each edge, averaged along it."""
    samples = cv2.remap(image, x, y, cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    profiles = cv2.resize(samples, (x.shape[1], len(x) // _SAMPLES), interpolation=cv2.INTER_AREA)
    return profiles.reshape(-1, STRETCHES, x.shape[1], 3)
