"""Looks for a box's edges in one view, to a fraction of a pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.cuboid import UNIT_CORNERS
from pickcell.detection.change import exposed
from pickcell.detection.views import View
from pickcell.rig.camera import Camera
from pickcell.sizing.model import place

STRETCHES = 8
"""Each edge is searched in this many stretches."""
_SAMPLES = 5
_STEP_PX = 0.5
_FINEST_M = 0.0012
_WEAKEST_EDGE = 2.5
_NARROWEST_PX = 2.5

_EDGES = np.array([(a, b) for a in range(8) for b in range(a) if np.abs(UNIT_CORNERS[a] - UNIT_CORNERS[b]).sum() == 1])
_FACE_CENTRES = np.array([[-0.5, 0, 0.5], [0.5, 0, 0.5], [0, -0.5, 0.5], [0, 0.5, 0.5], [0, 0, 0], [0, 0, 1]])
_EDGE_IN_FACE = np.linalg.norm(UNIT_CORNERS[_EDGES].mean(axis=1)[:, None] - _FACE_CENTRES, axis=-1) < 0.6
_ALONG = np.linspace(0.05, 0.95, STRETCHES * _SAMPLES)[:, None]
_POINTS = UNIT_CORNERS[_EDGES[:, :1]] * (1 - _ALONG) + UNIT_CORNERS[_EDGES[:, 1:]] * _ALONG


@dataclass(frozen=True)
class Sightings:
    """One row for each stretch of each visible edge, in the pixels of `EdgeImage`."""

    points: Array
    """The stretch's middle on the unit box."""
    normals: Array
    targets: Array
    """Where the edge was seen, or where it was expected if it was not `found`."""
    found: Array
    outline: Array
    """Whether the edge parts the box from the background, rather than two faces."""


class EdgeImage:
    """A view's crop at no more than about one pixel to the millimetre, beside the same part of the empty view."""

    def __init__(self, camera: Camera, view: View, empty: Image, focus: Array) -> None:
        self.camera = camera
        (x, y), (height, width) = view.origin, view.crop.shape[:2]
        zoom = min(1, camera.metres_per_pixel(focus) / _FINEST_M)
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        self.metres_per_pixel = camera.metres_per_pixel(focus) / zoom
        self._origin, self._zoom = np.array(view.origin), np.divide(size, (width, height))
        now, before = (
            cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            for image in (view.crop, empty[y : y + height, x : x + width])
        )
        self._now = cv2.GaussianBlur(now.astype(np.float32), (0, 0), 0.6)
        self._before = cv2.GaussianBlur(exposed(before, np.array(view.gain), now), (0, 0), 0.6)

    def project(self, points: Array) -> Array:
        return np.asarray((self.camera.project(points) - self._origin + 0.5) * self._zoom - 0.5)

    def search(self, box: Array, reach_px: float) -> Sightings:
        """The likeliest edge within `reach_px` of each stretch."""
        centres = place(box, _FACE_CENTRES)
        facing = ((centres - centres.mean(axis=0)) * (self.camera.position - centres)).sum(axis=1) > 0
        faces_seen = (_EDGE_IN_FACE & facing).sum(axis=1)
        # The edges of a face that is seen almost edge-on blur into one.
        corners = self.project(place(box)).astype(np.float32)
        narrow = [min(cv2.minAreaRect(corners[_EDGES[face].ravel()])[1]) < _NARROWEST_PX for face in _EDGE_IN_FACE.T]
        faces_seen[(_EDGE_IN_FACE & facing & narrow).any(axis=1)] = 0
        if not faces_seen.any():
            return Sightings(np.empty((0, 3)), np.empty((0, 2)), np.empty((0, 2)), np.empty(0, bool), np.empty(0, bool))
        points = _POINTS[faces_seen > 0].reshape(-1, 3)
        pixels = self.project(place(box, points)).reshape(-1, _SAMPLES, 2)
        normals = (pixels[:, -1] - pixels[:, 0])[:, ::-1] * (1, -1)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9

        steps = round(reach_px / _STEP_PX) + 2
        offsets = np.arange(-steps, steps + 1) * _STEP_PX
        grid = (pixels[:, :, None] + offsets[:, None] * normals[:, None, None]).astype(np.float32)
        now, before = (_slopes(image, grid) for image in (self._now, self._before))
        strength = np.linalg.norm(now, axis=-1)
        # An edge of the background that is still in sight is as strong in the empty view.
        new = np.minimum(strength, np.linalg.norm(now - before, axis=-1))[:, 1:-1]
        left, middle, right = strength[:, :-2], strength[:, 1:-1], strength[:, 2:]
        peaks = (middle >= left) & (middle > right) & (new > _WEAKEST_EDGE)
        merit = peaks * np.sqrt(new) * np.exp(-((offsets[2:-2] / reach_px) ** 2))
        best = (np.arange(len(merit)), merit.argmax(axis=1))
        found = peaks[best]
        between = (left - right)[best] / np.minimum(2 * (left - 2 * middle + right)[best], -1e-6)
        shift = np.where(found, offsets[2:-2][best[1]] + between * _STEP_PX, 0)
        middle_sample = _SAMPLES // 2
        return Sightings(
            points[middle_sample::_SAMPLES],
            normals,
            pixels[:, middle_sample] + shift[:, None] * normals,
            found,
            np.repeat(faces_seen[faces_seen > 0] == 1, STRETCHES),
        )


def _slopes(image: Array, grid: Array) -> Array:
    """Each colour's change per pixel across each stretch, averaged along it."""
    flat = grid.reshape(-1, *grid.shape[2:])
    profiles = cv2.remap(image, flat[..., 0], flat[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    profiles = profiles.reshape(*grid.shape[:3], 3).mean(axis=1)
    return np.asarray((profiles[:, 2:] - profiles[:, :-2]) / (2 * _STEP_PX))
