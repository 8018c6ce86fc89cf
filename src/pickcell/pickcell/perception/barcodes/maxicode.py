"""Finds a MaxiCode by its bullseye and samples its modules. zxing-cpp reads only a clean, upright picture of one.

Points of the symbol are in module widths from the bullseye's centre.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes.decode import zxing
from pickcell.perception.barcodes.windows import moved

_ROWS, _COLUMNS = np.indices((33, 30))
_MODULES = np.dstack([_COLUMNS - 14 + _ROWS % 2 / 2, (_ROWS - 16) * np.sqrt(3) / 2])
_CORNERS = np.array([[-14.5, -14.4], [15.5, -14.4], [15.5, 14.4], [-14.5, 14.4]])
# The rows and columns of the modules that show which way is up (ISO/IEC 16023).
_DARK = _MODULES[[9, 9, 10, 15, 16, 16, 17, 22, 22, 23, 23], [10, 11, 11, 7, 8, 20, 20, 10, 17, 10, 17]]
_LIGHT = _MODULES[[9, 10, 10, 16, 16, 22, 23], [17, 17, 18, 7, 21, 11, 16]]
_INSIDE_OUTER_RING = 3.72
"""The radius of the outer ring's inner edge. Its outer edge may touch the modules."""
_BULLSEYE = 4.8
_REACHES = (8, 11, 14, 18, 23, 23)
"""The grid is fitted outwards, since it is known best at the bullseye."""
_PX, _HALF = 5, 18
"""The pixels of a module, and the modules from the middle to the side, of the straightened symbol."""
_TO_PIXELS = np.array([[_PX, 0, _PX * _HALF], [0, _PX, _PX * _HALF], [0, 0, 1]], float)
_SIDE = 2 * _PX * _HALF + 1
_RADII = np.hypot(*(np.indices((_SIDE, _SIDE)) / _PX - _HALF))
_ON_SYMBOL = (np.abs(np.indices((_SIDE, _SIDE)) / _PX - _HALF) < 14.5).all(axis=0)
_FIT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)


def read_maxicodes(grey: Array) -> list[Barcode]:
    """Those that are found in an 8-bit image. One that cannot be decoded has no text."""
    codes = []
    for to_image in _bullseyes(grey):
        starts = _turned(grey, to_image)
        if read := next(filter(None, (_read(grey, start) for start in starts)), None):
            codes.append(read)
        elif starts:
            codes.append(Barcode(None, None, moved(_CORNERS, starts[0])))
    return codes


def _bullseyes(grey: Array) -> Iterator[Array]:
    """For each three rings around one centre, a map from the symbol to the image that is right but for its turn."""
    block = max(grey.shape) // 16 * 2 + 3
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, block, 0)
    contours, tree = cv2.findContours(ink, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    if tree is None:
        return
    parents = np.append(tree[0, :, 3], -1)
    # From the outside in: the outer ring's inner edge, both edges of the middle ring, and the inner ring's outer edge.
    inner = np.arange(len(contours))
    nests = np.column_stack([parents[parents[parents[inner]]], parents[parents[inner]], parents[inner], inner])
    for nest in nests[nests[:, 0] >= 0]:
        edges = [contours[number] for number in nest]
        is_hole = cv2.contourArea(edges[0], oriented=True) > 0
        if not is_hole or min(map(len, edges)) < 8:
            continue
        centres, axes, degrees = map(np.array, zip(*map(cv2.fitEllipse, edges), strict=True))
        sizes = axes.mean(axis=1) / axes[0].mean()
        concentric = np.ptp(centres, axis=0).max() < 0.1 * axes[0].min()
        if concentric and np.abs(sizes - (1, 0.79, 0.58, 0.37)).max() < 0.13:
            cos, sin = np.cos(np.radians(degrees[0])), np.sin(np.radians(degrees[0]))
            # Ink that spreads moves the two outermost edges in opposite ways.
            radii = axes[0] / 2 * (1 + sizes[1]) / 1.79
            to_image = np.eye(3)
            to_image[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * radii / _INSIDE_OUTER_RING
            to_image[:2, 2] = centres[:2].mean(axis=0)
            yield to_image


def _turned(grey: Array, to_image: Array) -> list[Array]:
    """The turns and sizes at which the orientation modules fit, best first."""
    steps = np.outer(np.linspace(0.88, 1.12, 9), np.exp(1j * np.radians(np.arange(0, 360, 2)))).ravel()
    points = np.outer(steps, np.concatenate([_DARK, _LIGHT]) @ (1, 1j))
    levels = _sampled(_straightened(grey, to_image), np.dstack([points.real, points.imag]))
    expected = np.repeat([-1, 1], [len(_DARK), len(_LIGHT)])
    fits = (np.tanh(2 * levels) * expected).mean(axis=1)
    maps = []
    for _ in range(3):
        if fits.max() > 0.55:
            # The fit is flat near its best, so the middle of that patch is taken.
            near = np.abs(steps - steps[fits.argmax()]) < 0.2
            step = np.average(steps[near], weights=np.exp(20 * fits[near]))
            maps.append(to_image @ np.array([[step.real, -step.imag, 0], [step.imag, step.real, 0], [0, 0, 1]]))
            fits[near] = 0
    return maps


def _read(grey: Array, to_image: Array) -> Barcode | None:
    """Samples the modules, draws them, and moves the grid so that the image is most like the drawing; and again."""
    for reach in _REACHES:
        symbol = _straightened(grey, to_image)
        drawing = _drawn(_sampled(symbol, _MODULES) < 0)
        mask = ((_RADII > _BULLSEYE) & (reach > _RADII) & _ON_SYMBOL).astype(np.uint8)
        motion, rows = (cv2.MOTION_AFFINE, 2) if reach == _REACHES[0] else (cv2.MOTION_HOMOGRAPHY, 3)
        try:
            warp = cv2.findTransformECC(drawing, symbol, np.eye(rows, 3, dtype=np.float32), motion, _FIT, mask, 3)[1]
        except cv2.error:  # The two are not alike.
            return None
        to_image = to_image @ np.linalg.inv(_TO_PIXELS) @ np.vstack([warp, np.eye(3)[rows:]]) @ _TO_PIXELS
        dark = _sampled(_straightened(grey, to_image), _MODULES) < 0
        if codes := zxing(_printed(dark), ("MaxiCode",), upright=True):
            return replace(codes[0], polygon=moved(_CORNERS, to_image))
    return None


def _straightened(grey: Array, to_image: Array) -> Array:
    """The symbol from straight ahead, with ink near -1 and paper near 1."""
    matrix, flags = to_image @ np.linalg.inv(_TO_PIXELS), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    symbol = cv2.warpPerspective(grey, matrix, (_SIDE, _SIDE), None, flags, cv2.BORDER_REPLICATE)
    symbol = cv2.GaussianBlur(symbol, (0, 0), _PX / 5)
    around = np.ones((7 * _PX,) * 2, np.uint8)
    ink, paper = (cv2.blur(level(symbol, around).astype(np.float32), around.shape) for level in (cv2.erode, cv2.dilate))
    return np.asarray((2 * (symbol - ink) / (paper - ink + 1) - 1), np.float32)


def _sampled(symbol: Array, points: Array) -> Array:
    return cv2.remap(symbol, (_PX * (points + _HALF)).astype(np.float32), None, cv2.INTER_LINEAR)


def _drawn(dark: Array) -> Array:
    dots = np.zeros((_SIDE, _SIDE), np.float32)
    for x, y in np.round(16 * _PX * (_MODULES[dark] + _HALF)).astype(int).tolist():
        cv2.circle(dots, (x, y), 7 * _PX, [-1], cv2.FILLED, shift=4)
    return cv2.GaussianBlur(dots, (0, 0), _PX / 4)


def _printed(dark: Array) -> Array:
    """The modules as squares, with every other row shifted, and a dot in two corners to show zxing-cpp their extent."""
    squares = np.kron(np.where(dark, 0, 255), np.ones((6, 6))).astype(np.uint8)
    shifted = np.arange(len(squares)) // 6 % 2 == 1
    squares[shifted] = np.roll(squares[shifted], 3, axis=1)
    squares[0, 0] = squares[-1, -1] = 0
    return np.pad(squares, 12, constant_values=255)
