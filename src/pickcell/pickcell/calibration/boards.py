"""The calibration boards: where their corners are, how they are drawn, and how they are found in a photo."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from pickcell.core.arrays import Array, Image
from pickcell.core.errors import ConfigError
from pickcell.core.images import shrunk

_MARKER_SETS = [
    cv2.aruco.getPredefinedDictionary(name)
    for name in (cv2.aruco.DICT_4X4_250, cv2.aruco.DICT_5X5_250, cv2.aruco.DICT_6X6_250, cv2.aruco.DICT_7X7_250)
]
"""The first is that of the boards drawn here. OpenCV's sets of other lengths start with the same markers."""
_FEWEST_MARKERS = 6
_MISREAD_SHARE = 0.2
"""So many pairs of markers may seem misplaced."""
_DIAGONAL_NEIGHBOUR = (0.8, 2.3)
"""How far it lies along each axis, in marker sides, for markers of 0.5 to 0.85 squares."""
_MARKER_SHARE = 2 / 3
_FEWEST_CORNERS = 8
_SEARCH_SIDE = 1400


@dataclass(frozen=True)
class Corners:
    points: Array
    """On the board, in metres from its middle: x to the right, y up and z out of the print."""
    pixels: Array


@dataclass(frozen=True)
class Board:
    """`columns` and `rows` count squares."""

    columns: int
    rows: int
    square_m: float
    charuco: bool

    def __post_init__(self) -> None:
        if min(self.columns, self.rows) < 4 or self.columns * self.rows > 500:
            raise ConfigError("a board has at least 4 squares each way, and at most 500 in all")

    @property
    def size(self) -> Array:
        return self.square_m * np.array([self.columns, self.rows])

    @property
    def symmetric(self) -> bool:
        """Whether it looks the same after half a turn."""
        return not self.charuco and (self.columns + self.rows) % 2 == 0

    def drawing(self, square_px: int) -> Image:
        """Grey, with a white border of half a square. `square_px` is a multiple of 18, so that every cell is whole."""
        if self.charuco:
            pattern = self._layout(_MARKER_SETS[0], legacy=False).generateImage(
                (self.columns * square_px, self.rows * square_px)
            )
        else:
            light = np.indices((self.rows, self.columns)).sum(axis=0) % 2
            pattern = np.kron(255 * light, np.ones((square_px, square_px)))
        return np.pad(pattern.astype(np.uint8), square_px // 2, constant_values=255)

    def find(self, image: Image) -> Corners | None:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        numbers, pixels = self._find_charuco(grey) if self.charuco else self._find_chessboard(grey)
        row, column = np.divmod(numbers, self.columns - 1)
        points = np.column_stack([column + 1 - self.columns / 2, self.rows / 2 - 1 - row, 0 * row]) * self.square_m
        if len(points) < _FEWEST_CORNERS or np.linalg.eigvalsh(np.cov(points[:, :2].T))[0] < 0.2 * self.square_m**2:
            return None
        # The window must hold no other edge than the corner's own, and markers come closer than the next corner.
        spacing = np.percentile(scipy.spatial.KDTree(pixels).query(pixels, 2)[0][:, 1], 20)
        reach = int(np.clip(spacing * (0.14 if self.charuco else 0.25), 2, 15))
        until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 0.002)
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
        refined = cv2.cornerSubPix(smooth, pixels.astype(np.float32), (reach, reach), (-1, -1), until)
        return Corners(points, refined.reshape(-1, 2).astype(float))

    def _layout(self, markers: cv2.aruco.Dictionary, *, legacy: bool) -> cv2.aruco.CharucoBoard:
        """Before 4.6, OpenCV started a board that has an even number of rows with a marker, not a black square."""
        layout = cv2.aruco.CharucoBoard((self.columns, self.rows), 1, _MARKER_SHARE, markers)
        layout.setLegacyPattern(legacy)
        return layout

    def _find_charuco(self, grey: Image) -> tuple[Array, Array]:
        # The markers of a small image are read better when it is enlarged.
        zoom = max(1, _SEARCH_SIDE // max(grey.shape))
        large = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        for markers in _MARKER_SETS:
            outlines, ids, _ = cv2.aruco.ArucoDetector(markers).detectMarkers(large)
            if len(outlines) < _FEWEST_MARKERS:
                continue
            layouts = [self._layout(markers, legacy=legacy) for legacy in (False, True)]
            shares = [_share_in_place(layout, np.reshape(outlines, (-1, 4, 2)), ids.ravel()) for layout in layouts]
            if max(shares) < 1 - _MISREAD_SHARE:
                continue
            detector = cv2.aruco.CharucoDetector(layouts[int(np.argmax(shares))])
            pixels, numbers, _, _ = detector.detectBoard(large, markerCorners=outlines, markerIds=ids)
            if numbers is not None:
                return numbers.ravel(), (pixels.reshape(-1, 2) + 0.5) / zoom - 0.5
        return np.empty(0, int), np.empty((0, 2))

    def _find_chessboard(self, grey: Image) -> tuple[Array, Array]:
        small, nothing = shrunk(grey, _SEARCH_SIDE), (np.empty(0, int), np.empty((0, 2)))
        found, pixels = cv2.findChessboardCorners(small, (self.columns - 1, self.rows - 1))
        if not found:
            return nothing
        grid = pixels.reshape(self.rows - 1, self.columns - 1, 2)
        if np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0:
            grid = grid[::-1]
        wider = np.pad(grid, ((2, 2), (2, 2), (0, 0)), "reflect", reflect_type="odd")
        # The outermost squares of a board are often cut short, so the ring beyond is sampled near its inner edge.
        for lines in (wider, wider.swapaxes(0, 1)):
            lines[[0, -1]] = 0.4 * lines[[0, -1]] + 0.6 * lines[[1, -2]]
        shades = cv2.remap(small, (wider[:-1, :-1] + wider[1:, 1:]) / 2, None, cv2.INTER_LINEAR).astype(float)
        # Each square against the one that follows it: positive where the board is the right way up.
        shades *= np.indices(shades.shape).sum(axis=0) % 2 * 2 - 1
        across, down = (shades[:, 1:] + shades[:, :-1])[:, 2:-2], (shades[1:] + shades[:-1])[2:-2]
        contrast = np.median(across[2:-2])
        # Part of a larger board would pass for a whole one, at another place in each photo.
        if any(np.median(beyond / contrast) > 0.5 for beyond in (across[0], across[-1], down[:, 0], down[:, -1])):
            return nothing
        zoom = np.divide(grey.shape, small.shape)[::-1]
        return np.arange(grid.size // 2), (
            (grid if contrast > 0 else grid[::-1, ::-1]).reshape(-1, 2) + 0.5
        ) * zoom - 0.5


def _share_in_place(layout: cv2.aruco.CharucoBoard, outlines: Array, ids: Array) -> float:
    """Of the markers that were seen corner to corner, the share of pairs that this layout has so.

    Each marker's neighbours are measured along its own sides, so a lens's distortion does not count.
    """
    places = np.mean(layout.getObjPoints(), axis=1)[:, :2]
    known = ids < len(places)
    outlines, places = outlines[known], places[ids[known]]
    middles = outlines.mean(axis=1)
    across, down = (outlines[:, first] + outlines[:, first + 1] - 2 * middles for first in (1, 2))
    seen = (middles[None] - middles[:, None]) @ np.linalg.pinv(np.stack([across, down], axis=1))
    nearest, farthest = _DIAGONAL_NEIGHBOUR
    pairs = ((np.abs(seen) > nearest) & (np.abs(seen) < farthest)).all(axis=2)
    expected = np.round(places[None] - places[:, None])
    return float((np.sign(seen) == expected).all(axis=2)[pairs].mean()) if pairs.any() else 0
