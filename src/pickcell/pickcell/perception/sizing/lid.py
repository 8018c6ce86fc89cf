"""Checks the photo-consistency of a box's top, since a lifted flap or a low parcel on it may be in no silhouette.

On a flat top all cameras see the same print at the same spot. A side camera that sees something darker there than all
others looks into a gap or at an upright face. Glare is brighter, and so does not count.
"""

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.cuboid import Cuboid
from pickcell.perception.sizing.edges import EdgeImage
from pickcell.perception.sizing.model import Z_AXIS

CELL_M = 0.003
"""The pixel size of the rectified lid."""
_MIN_SIDE_CELLS = 2
_GRID_NODES = 17
"""Along each side. Only these are projected, and the samples between them are interpolated."""
_SAMPLES_PER_CELL = 2
_BLACK_OFFSET_LEVELS = 4
"""Added to the colours before dividing by them."""
_SMOOTHING_SIGMA_CELLS = 1.7
_STATISTICS_STRIDE = 3
_MIN_ELEVATION_SINE = 0.1
"""A lower camera only grazes the lid."""
_MIN_TOP_ELEVATION_SINE = 0.87
"""A lower camera can look into a gap, and so is a side camera even if no other is higher."""
_CHANNEL_MEAN = np.full(3, 1 / 3, np.float32)

# The dark rim of a thin mailer.
_MIN_RIM_M = 0.055
_MIN_RIM_VIEWS = 2
_MAX_RIM_BRIGHTNESS_SHARE = 0.87
_UNLIT_PERCENTILE = 15
_RIM_BLUR_WINDOW_CELLS = (3, 3)
_RIM_BLUR_SIGMA_CELLS = 0.6
_WIDEST_RIM_KERNEL = np.ones((15, 15), np.uint8)
_NEIGHBOURS_KERNEL = np.ones((3, 3), np.uint8)

# The dark side of a parcel or of an open flap.
_MAX_DARK_AREA_M2 = 0.0045
_MIN_DARKNESS_SHARE = 0.2
_STREAK_KERNEL = np.ones((4, 4), np.uint8)
"""Thinner streaks come from print on a bulge."""
_DIM_BRIGHTNESS_SHARE = 0.8
"""Of the view's median."""
_UNDIMMED_WEIGHT = 0.25
"""A spot of the lid's usual brightness is darker than in the other views because of glare in those."""


class Lid:
    """The top of a box, rectified from each view.

    The first image looks down most, and sets the exposure. It is a side camera's if no top camera shows the whole box.
    """

    def __init__(self, images: list[EdgeImage], box: Cuboid, margin_m: float) -> None:
        """`margin_m` along the edges is left out."""
        self.box = box
        centre = self.to_table(np.zeros(3))
        positions = [(image.camera.position - centre) @ box.rotation for image in images]
        first_side = 1 if _elevation_sine(positions[0]) > _MIN_TOP_ELEVATION_SINE else 0
        self.side_images = images[first_side:]
        self.side_positions = positions[first_side:]
        """Of the side cameras, in the lid's frame."""
        self.half_size_m = np.maximum(box.size[:2] / 2 - margin_m, CELL_M)
        self.size_cells = np.maximum(np.round(2 * self.half_size_m / CELL_M), _MIN_SIDE_CELLS).astype(int)

        sharp = self._rectified(images)
        colours = np.array([smoothed(view) for view in sharp])
        sparse = slice(None, None, _STATISTICS_STRIDE)
        exposures = _median_by_view(colours[:, sparse, sparse] / colours[0, sparse, sparse])
        colours /= exposures
        greys = colours[first_side:] @ _CHANNEL_MEAN
        self._is_dim = greys < _DIM_BRIGHTNESS_SHARE * _median_by_view(greys[:, sparse, sparse])

        sides = range(first_side, len(images))
        seeing_sides = [view for view in sides if _elevation_sine(positions[view]) >= _MIN_ELEVATION_SINE]
        seeing = {0, *seeing_sides}
        self._sharp_greys = {view: (sharp[view] / exposures[view]) @ _CHANNEL_MEAN for view in seeing}
        """By image: of the first camera, and of the others that do not graze the lid."""
        self._compared_sides = seeing_sides if len(seeing) > 1 else []
        self.darkness = np.zeros(greys.shape, np.float32)
        """By side view and cell, how much darker it is than in every other view, from 0 to 1."""
        for view in self._compared_sides:
            darkest_other = np.min([colours[other] for other in seeing if other != view], axis=0)
            brightness_share = (colours[view] / darkest_other) @ _CHANNEL_MEAN
            self.darkness[view - first_side] = (1 - brightness_share).clip(0)

    def to_table(self, points: Array) -> Array:
        """From the lid's frame, which has the box's axes and starts in the middle of its top."""
        box = self.box
        return np.asarray(points @ box.rotation.T + (box.x, box.y, box.height))

    def carries_something(self, *, seam: bool) -> bool:
        """A thin mailer shows a dark rim to two cameras, and a parcel or an open flap a dark side to one.

        Gloss, sun and dust darken a view too, so a dark side counts only if the detector also sees a `seam`.
        """
        views_with_rim = [view for view in self._compared_sides if self._rim_m(view) > _MIN_RIM_M]
        if len(views_with_rim) >= _MIN_RIM_VIEWS:
            return True
        return seam and self._dark_area_m2() > _MAX_DARK_AREA_M2

    def _rectified(self, images: list[EdgeImage]) -> list[Array]:
        x, y = np.meshgrid(*(np.linspace(-half, half, _GRID_NODES) for half in self.half_size_m))
        nodes = self.to_table(np.stack([x, y, np.zeros_like(x)], axis=-1))
        columns, rows = np.meshgrid(*(_samples_in_grid(cells) for cells in self.size_cells))
        rectified = []
        for image in images:
            pixels = cv2.remap(image.project(nodes), columns, rows, cv2.INTER_LINEAR)
            samples = cv2.remap(image.pixels, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            colours = cv2.resize(samples, self.size_cells.tolist(), interpolation=cv2.INTER_AREA)
            rectified.append(colours + _BLACK_OFFSET_LEVELS)
        return rectified

    def _rim_m(self, view: int) -> float:
        """The length of the longest dark line that this view alone shows."""
        own = cv2.GaussianBlur(self._sharp_greys[view], _RIM_BLUR_WINDOW_CELLS, _RIM_BLUR_SIGMA_CELLS)
        others = [grey for other, grey in self._sharp_greys.items() if other != view]
        darkest_other = cv2.erode(np.min(others, axis=0), _NEIGHBOURS_KERNEL)
        surroundings = cv2.morphologyEx(own, cv2.MORPH_CLOSE, _WIDEST_RIM_KERNEL)
        # Where sun falls on a part of the lid, the rest of it is no rim.
        unlit = np.percentile(surroundings[::_STATISTICS_STRIDE, ::_STATISTICS_STRIDE], _UNLIT_PERCENTILE)
        reference = np.minimum(darkest_other, surroundings).clip(None, unlit)
        rim = (own < _MAX_RIM_BRIGHTNESS_SHARE * reference).view(np.uint8)
        rim = cv2.morphologyEx(rim, cv2.MORPH_CLOSE, _NEIGHBOURS_KERNEL)
        _, _, stats, _ = cv2.connectedComponentsWithStats(rim)
        lengths_cells = np.hypot(stats[1:, cv2.CC_STAT_WIDTH], stats[1:, cv2.CC_STAT_HEIGHT])
        return CELL_M * float(lengths_cells.max(initial=0))

    def _dark_area_m2(self) -> float:
        without_streaks = np.array([cv2.morphologyEx(view, cv2.MORPH_OPEN, _STREAK_KERNEL) for view in self.darkness])
        weights = np.where(self._is_dim, 1, _UNDIMMED_WEIGHT)
        return float(weights[without_streaks > _MIN_DARKNESS_SHARE].sum()) * CELL_M**2


def smoothed(cells: Array) -> Array:
    return cv2.GaussianBlur(cells, (0, 0), _SMOOTHING_SIGMA_CELLS)


def _samples_in_grid(cells: int) -> Array:
    """The centres of the samples along a side of this many cells, as fractional indices of the nodes."""
    samples = _SAMPLES_PER_CELL * cells
    return ((np.arange(samples) + 0.5) * (_GRID_NODES - 1) / samples).astype(np.float32)


def _elevation_sine(camera_position: Array) -> float:
    return float(camera_position[Z_AXIS] / np.linalg.norm(camera_position))


def _median_by_view(views: Array) -> Array:
    return np.median(views, axis=(1, 2), keepdims=True)
