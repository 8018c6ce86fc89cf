"""Checks that a box's top is flat, since a lifted flap or a low parcel on it may not show in any outline.

On a flat top all cameras see the same print at the same spot. A side camera that sees something darker there than all
others looks into a gap or at an upright face. Glare is brighter, and so does not count.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage

_CELL_M = 0.003
_BLUR_CELLS = 1.7
_FAINT, _DARK = 0.1, 0.2
_LEAST_EXPLAINED = 0.33
_GAP_DARKNESS = (0.55, 0.85)
_MOST_UNEVEN_M2 = 0.0045
_LEAST_RIM_M = 0.055
_RIM_BRIGHTNESS = 0.87
_SQUARE, _WIDEST_RIM = np.ones((3, 3), np.uint8), np.ones((15, 15), np.uint8)
_HINGES = tuple(product((0, 1), (-1, 1)))
_MEAN = np.full(3, 1 / 3, np.float32)
_SHARES = np.column_stack([1 - (np.arange(24) + 0.5) / 24, (np.arange(24) + 0.5) / 24])
_WITHIN_QUAD = np.kron(_SHARES, _SHARES)[:, [0, 1, 3, 2]].astype(np.float32)
"""Mixes four corners into a grid of points."""


@dataclass(frozen=True)
class Flap:
    lift: float
    corners: Array
    """Of the wedge between the flap and its place on the lid."""


class Lid:
    def __init__(self, images: list[EdgeImage], box: Cuboid, rim_m: float) -> None:
        """`rim_m` along the edges is left out."""
        self._box, self._sides = box, images[1:]
        self._half = np.maximum(box.size[:2] / 2 - rim_m, _CELL_M)
        self._shape = np.maximum(np.round(2 * self._half / _CELL_M), 2).astype(int)
        x, y = np.meshgrid(*(np.linspace(-half, half, 17) for half in self._half))
        nodes = self._on_table(np.stack([x, y, 0 * x], axis=-1))
        grid = np.meshgrid(*(((np.arange(2 * count) + 0.5) * 8 / count).astype(np.float32) for count in self._shape))
        looks = []
        for image in images:
            pixels = cv2.remap(image.project(nodes), grid[0], grid[1], cv2.INTER_LINEAR)
            fine = cv2.remap(image.pixels, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            looks.append(cv2.resize(fine, self._shape.tolist(), interpolation=cv2.INTER_AREA) + 4)
        top, sides = _blurred(looks[0]), np.array([_blurred(look) for look in looks[1:]])
        exposures = _median(sides[:, ::3, ::3] / top[::3, ::3])
        sides /= exposures
        greys = sides @ _MEAN
        self._dim = greys < 0.8 * _median(greys[:, ::3, ::3])
        self._eyes = [(image.camera.position - self._on_table(np.zeros(3))) @ box.rotation for image in self._sides]
        grazing = [eye[2] < 0.1 * np.linalg.norm(eye) for eye in self._eyes]
        seeing = [number for number, blind in enumerate(grazing) if not blind]
        self._sharp = [looks[0] @ _MEAN, *(looks[1 + number] / exposures[number] @ _MEAN for number in seeing)]
        self._darkness = np.zeros(greys.shape, np.float32)
        for number in seeing:
            others = np.min([top, *(sides[other] for other in seeing if other != number)], axis=0)
            self._darkness[number] = (1 - sides[number] / others @ _MEAN).clip(0)

    def carries_something(self, *, seam: bool) -> bool:
        """A thin mailer shows a dark rim to two cameras, and a parcel or an open flap a dark side to one.

        Gloss, sun and dust darken a view too, so that counts only if the detector also sees a `seam`.
        """
        rims = sum(self._rim_m(view) > _LEAST_RIM_M for view in range(1, len(self._sharp)))
        return rims >= 2 or (seam and self._uneven_m2() > _MOST_UNEVEN_M2)

    def _rim_m(self, view: int) -> float:
        """The length of the longest dark line that this view alone shows."""
        own = cv2.GaussianBlur(self._sharp[view], (3, 3), 0.6)
        others = cv2.erode(np.min(self._sharp[:view] + self._sharp[view + 1 :], axis=0), _SQUARE)
        surroundings = cv2.morphologyEx(own, cv2.MORPH_CLOSE, _WIDEST_RIM)
        # Where sun falls on a part of the lid, the rest of it is no rim.
        unlit = np.percentile(surroundings[::3, ::3], 15)
        rim = (own < _RIM_BRIGHTNESS * np.minimum(others, surroundings).clip(None, unlit)).view(np.uint8)
        stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(rim, cv2.MORPH_CLOSE, _SQUARE))[2][1:]
        return _CELL_M * float(np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]).max(initial=0))

    def _uneven_m2(self) -> float:
        """Thin streaks come from print on a bulge, and a spot of the lid's usual colour from glare in the others."""
        solid = [cv2.morphologyEx(view, cv2.MORPH_OPEN, np.ones((4, 4), np.uint8)) > _DARK for view in self._darkness]
        return float((np.array(solid) * np.where(self._dim, 1, 0.25)).sum()) * _CELL_M**2

    def lifted_flap(self) -> Flap | None:
        """The flap, half as deep as the box is wide, that best explains the dark and what sticks out above the box."""
        if np.count_nonzero(self._darkness > _FAINT) * _CELL_M**2 < 0.0004:
            return None
        depth = min(self._box.length, self._box.width) / 2
        lifts = depth * np.sin(np.geomspace(0.0015 / depth, np.pi / 2, 12))
        _, hinge, lift = max((self._gain(hinge, lift)[0], hinge, lift) for hinge in _HINGES for lift in lifts.tolist())
        finer = np.minimum(lift * np.geomspace(0.7, 1.43, 17), depth).tolist()
        (_, explained), lift = max((self._gain(hinge, lift), lift) for lift in finer)
        return Flap(lift, self._on_table(self._wedge(hinge, lift))) if explained > _LEAST_EXPLAINED else None

    def _gain(self, hinge: tuple[int, int], lift: float) -> tuple[float, float]:
        wedge = self._wedge(hinge, lift)
        gaps = np.array([self._gap(wedge, eye) for eye in self._eyes])
        overlap, power = float(np.vdot(gaps, self._darkness)), float(np.vdot(gaps, gaps)) + 1e-9
        darkness = np.clip(overlap / power, *_GAP_DARKNESS)
        gain = darkness * (2 * overlap - darkness * power)
        outside = sum(self._outside(image, self._on_table(wedge[:4])) for image in self._sides) / _CELL_M**2
        return gain + 0.2 * outside, gain / float(np.vdot(self._darkness, self._darkness) + 1e-9)

    def _wedge(self, hinge: tuple[int, int], lift: float) -> Array:
        """The hinge's ends, the free edge's, and where the free edge would lie, about the lid's centre."""
        (axis, sign), half = hinge, self._box.size[:2] / 2
        depth = half.min()
        rows = [(0, 0), (np.sqrt(depth**2 - lift**2), lift), (depth, 0)]
        ends = ((-1, 1), (1, -1), (1, -1))
        points = [
            (sign * (half[axis] - inward), end * half[1 - axis], z)
            for (inward, z), both in zip(rows, ends, strict=True)
            for end in both
        ]
        return np.array(points)[:, [axis, 1 - axis, 2]]

    def _gap(self, wedge: Array, eye: Array) -> Array:
        """How much of each cell is beneath the flap and yet in the camera's sight."""
        gap = np.zeros(3 * self._shape[::-1], np.uint8)
        behind = eye + (wedge[:4] - eye) * eye[2] / np.maximum(eye[2] - wedge[:4, 2:], 0.01)
        for polygon, value in ((wedge[[0, 1, 4, 5]], 255), (behind, 0)):
            cells = (polygon[:, :2] / self._half + 1) * 1.5 * self._shape - 0.5
            cv2.fillConvexPoly(gap, np.round(16 * cells).astype(np.int32), [value], shift=4)
        return _blurred(cv2.resize(gap, self._shape.tolist(), interpolation=cv2.INTER_AREA) / np.float32(255))

    def _outside(self, image: EdgeImage, flap: Array) -> float:
        """Of the flap outside the box's outline, the area that is item less the area that is not."""
        pixels = (_WITHIN_QUAD @ (corners := image.project(flap)))[None]
        outward, offsets = self._outlines[image]
        outside = (outward @ pixels.reshape(-1, 2).T - offsets).max(axis=0) > 2
        votes = (2 * image.item_at(pixels).ravel() - 1) @ outside / len(outside)
        return float(votes) * cv2.contourArea(corners) * image.metres_per_pixel**2

    @cached_property
    def _outlines(self) -> dict[EdgeImage, tuple[Array, Array]]:
        """The box's outline in each side view, as outward normals and their offsets."""
        found = {}
        for image in self._sides:
            outline = cv2.convexHull(image.project(self._box.corners()))[:, 0]
            sides = np.roll(outline, -1, axis=0) - outline
            outward = sides[:, ::-1] * (1, -1) / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-6)
            found[image] = outward, (outline * outward).sum(axis=1, keepdims=True)
        return found

    def _on_table(self, points: Array) -> Array:
        return np.asarray(points @ self._box.rotation.T + self._box.centre * (1, 1, 2))


def _median(views: Array) -> Array:
    return np.median(views, axis=(1, 2), keepdims=True)


def _blurred(cells: Array) -> Array:
    return cv2.GaussianBlur(cells, (0, 0), _BLUR_CELLS)
