"""Finds a MaxiCode by its bullseye and samples its modules. zxing-cpp reads only a clean, upright picture of one.

Points of the symbol are in module widths from the bullseye's centre. `to_image` is the homography from them to pixels.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes.decode import zxing
from pickcell.perception.barcodes.polygons import transformed

# The symbol: a hexagonal grid of 33 rows and 30 columns (ISO/IEC 16023)
_ROWS, _COLUMNS = np.indices((33, 30))
_CENTRE_ROW = 16
_CENTRE_COLUMN = 14
_MODULES = np.dstack([_COLUMNS - _CENTRE_COLUMN + _ROWS % 2 / 2, (_ROWS - _CENTRE_ROW) * np.sqrt(3) / 2])
_CORNERS = np.array([[-14.5, -14.4], [15.5, -14.4], [15.5, 14.4], [-14.5, 14.4]])
# The orientation modules, by their rows and columns.
_DARK_ORIENTATION = _MODULES[[9, 9, 10, 15, 16, 16, 17, 22, 22, 23, 23], [10, 11, 11, 7, 8, 20, 20, 10, 17, 10, 17]]
_LIGHT_ORIENTATION = _MODULES[[9, 10, 10, 16, 16, 22, 23], [17, 17, 18, 7, 21, 11, 16]]
_OUTER_RING_INNER_RADIUS_MODULES = 3.72
"""The ring's outer edge may touch the modules, so it is not used."""
_BULLSEYE_RADIUS_MODULES = 4.8
_SYMBOL_HALF_SIDE_MODULES = 14.5

# Finding the bullseye
_THRESHOLD_RADIUS_DIVISOR = 16
"""The radius of the adaptive threshold's block is about the image's side over this."""
_MIN_CONTOUR_POINTS = 8
_RING_EDGE_RATIOS = (1, 0.79, 0.58, 0.37)
"""From the outside in: the outer ring's inner edge, both edges of the middle ring, and the inner ring's outer edge."""
_RING_RATIO_TOLERANCE = 0.13
_MAX_CENTRE_SPREAD_SHARE = 0.1
"""Of the largest ellipse's minor axis."""

# Finding the orientation
_SCALES = np.linspace(0.88, 1.12, 9)
_ANGLES_DEG = np.arange(0, 360, 2)
_LEVEL_GAIN = 2
_MIN_ORIENTATION_SCORE = 0.55
_MAX_ORIENTATIONS = 3
_PEAK_RADIUS = 0.2
"""In the complex plane of scales and angles: about that many radians, or that share of the scale."""
_PEAK_SHARPNESS = 20

# Fitting the grid
_FIT_RADII_MODULES = (8, 11, 14, 18, 23, 23)
"""The grid is fitted outwards, since it is known best at the bullseye."""
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
_ECC_BLUR_PX = 3

# The rectified picture of the symbol
_MODULE_PX = 5
_HALF_SIDE_MODULES = 18
_CENTRE_PX = _MODULE_PX * _HALF_SIDE_MODULES
_SIDE_PX = 2 * _CENTRE_PX + 1
_TO_PIXELS = np.array([[_MODULE_PX, 0, _CENTRE_PX], [0, _MODULE_PX, _CENTRE_PX], [0, 0, 1]], float)
_OFFSETS_MODULES = np.indices((_SIDE_PX, _SIDE_PX)) / _MODULE_PX - _HALF_SIDE_MODULES
_RADII_MODULES = np.hypot(*_OFFSETS_MODULES)
_ON_SYMBOL = (np.abs(_OFFSETS_MODULES) < _SYMBOL_HALF_SIDE_MODULES).all(axis=0)
_BLUR_SIGMA_PX = _MODULE_PX / 5
_LEVELLING_PX = 7 * _MODULE_PX

# The template that is aligned with it
_SUBPIXEL_BITS = 4
_DOT_RADIUS_SUBPIXELS = 7 * _MODULE_PX
_TEMPLATE_BLUR_SIGMA_PX = _MODULE_PX / 4

# The clean picture for zxing-cpp
_SQUARE_PX = 6
_QUIET_ZONE_PX = 12


def read_maxicodes(grey: Array) -> list[Barcode]:
    """The MaxiCodes in an 8-bit image. One that cannot be decoded has no text."""
    codes = []
    for to_image in _bullseyes(grey):
        orientations = _orientations(grey, to_image)
        if not orientations:
            continue
        for oriented in orientations:
            if code := _read(grey, oriented):
                codes.append(code)
                break
        else:
            codes.append(Barcode(None, None, transformed(_CORNERS, orientations[0])))
    return codes


def _bullseyes(grey: Array) -> Iterator[Array]:
    """For each three concentric rings, a `to_image` that is right except for its rotation."""
    block_px = max(grey.shape) // _THRESHOLD_RADIUS_DIVISOR * 2 + 3
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, block_px, 0)
    contours, hierarchy = cv2.findContours(ink, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    if hierarchy is None:
        return
    _, _, _, parent_of = hierarchy[0].T
    # OpenCV's -1 for no parent indexes the appended entry, and so stays -1.
    parent_of = np.append(parent_of, -1)
    innermost = np.arange(len(contours))
    parents = parent_of[innermost]
    grandparents = parent_of[parents]
    outermost = parent_of[grandparents]
    nests = np.column_stack([outermost, grandparents, parents, innermost])
    for nest in nests[outermost >= 0]:
        to_image = _fit_bullseye([contours[number] for number in nest])
        if to_image is not None:
            yield to_image


def _fit_bullseye(edges: list[Array]) -> Array | None:
    """`to_image` from four nested contours, the outermost first. None if they are not the edges of a bullseye."""
    is_hole = cv2.contourArea(edges[0], oriented=True) > 0
    if not is_hole or min(map(len, edges)) < _MIN_CONTOUR_POINTS:
        return None
    ellipses = [cv2.fitEllipse(edge) for edge in edges]
    centres, axes, degrees = map(np.array, zip(*ellipses, strict=True))
    ratios = axes.mean(axis=1) / axes[0].mean()
    concentric = np.ptp(centres, axis=0).max() < _MAX_CENTRE_SPREAD_SHARE * axes[0].min()
    if not (concentric and np.abs(ratios - _RING_EDGE_RATIOS).max() < _RING_RATIO_TOLERANCE):
        return None
    angle = np.radians(degrees[0])
    cos, sin = np.cos(angle), np.sin(angle)
    # Ink that spreads moves the two outermost edges in opposite ways, so both are used.
    radii = axes[0] / 2 * (1 + ratios[1]) / (1 + _RING_EDGE_RATIOS[1])
    to_image = np.eye(3)
    to_image[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * radii / _OUTER_RING_INNER_RADIUS_MODULES
    to_image[:2, 2] = centres[:2].mean(axis=0)
    return to_image


def _orientations(grey: Array, to_image: Array) -> list[Array]:
    """`to_image` at each rotation and scale at which the orientation modules match, best first."""
    # A complex number stands for a point, and as a factor for a rotation with a scale.
    similarities = np.outer(_SCALES, np.exp(1j * np.radians(_ANGLES_DEG))).ravel()
    modules = np.concatenate([_DARK_ORIENTATION, _LIGHT_ORIENTATION]) @ (1, 1j)
    points = np.outer(similarities, modules)
    levels = _sampled(_rectified(grey, to_image), np.dstack([points.real, points.imag]))
    expected = np.repeat([-1, 1], [len(_DARK_ORIENTATION), len(_LIGHT_ORIENTATION)])
    scores = (np.tanh(_LEVEL_GAIN * levels) * expected).mean(axis=1)
    found: list[Array] = []
    while len(found) < _MAX_ORIENTATIONS and scores.max() > _MIN_ORIENTATION_SCORE:
        # The score is flat near its peak, so the peak's weighted centre is taken.
        peak = np.abs(similarities - similarities[scores.argmax()]) < _PEAK_RADIUS
        best = np.average(similarities[peak], weights=np.exp(_PEAK_SHARPNESS * scores[peak]))
        found.append(to_image @ np.array([[best.real, -best.imag, 0], [best.imag, best.real, 0], [0, 0, 1]]))
        scores[peak] = 0
    return found


def _read(grey: Array, to_image: Array) -> Barcode | None:
    """Alternates between sampling the modules, and aligning the image with a template drawn from them."""
    for radius in _FIT_RADII_MODULES:
        symbol = _rectified(grey, to_image)
        template = _template(_dark_modules(symbol))
        mask = (_RADII_MODULES > _BULLSEYE_RADIUS_MODULES) & (radius > _RADII_MODULES) & _ON_SYMBOL
        warp = _align(template, symbol, mask, affine=radius == _FIT_RADII_MODULES[0])
        if warp is None:
            return None
        to_image = to_image @ np.linalg.inv(_TO_PIXELS) @ warp @ _TO_PIXELS
        dark = _dark_modules(_rectified(grey, to_image))
        if codes := zxing(_rendered(dark), ("MaxiCode",), upright=True):
            return replace(codes[0], polygon=transformed(_CORNERS, to_image))
    return None


def _align(template: Array, symbol: Array, mask: Array, *, affine: bool) -> Array | None:
    """The homography that maximises the enhanced correlation coefficient (ECC). None if the two are not alike."""
    motion = cv2.MOTION_AFFINE if affine else cv2.MOTION_HOMOGRAPHY
    identity = np.eye(2 if affine else 3, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(
            template, symbol, identity, motion, _ECC_CRITERIA, mask.astype(np.uint8), _ECC_BLUR_PX
        )
    except cv2.error:
        return None
    homography = np.eye(3)
    homography[: len(warp)] = warp
    return homography


def _rectified(grey: Array, to_image: Array) -> Array:
    """The symbol from straight ahead, with ink near -1 and paper near 1."""
    symbol = cv2.warpPerspective(
        grey,
        to_image @ np.linalg.inv(_TO_PIXELS),
        (_SIDE_PX, _SIDE_PX),
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    symbol = cv2.GaussianBlur(symbol, (0, 0), _BLUR_SIGMA_PX)
    kernel = np.ones((_LEVELLING_PX, _LEVELLING_PX), np.uint8)
    ink = cv2.blur(cv2.erode(symbol, kernel).astype(np.float32), kernel.shape)
    paper = cv2.blur(cv2.dilate(symbol, kernel).astype(np.float32), kernel.shape)
    return np.asarray(2 * (symbol - ink) / (paper - ink + 1) - 1, np.float32)


def _sampled(symbol: Array, points: Array) -> Array:
    pixels = _MODULE_PX * (points + _HALF_SIDE_MODULES)
    return cv2.remap(symbol, pixels.astype(np.float32), None, cv2.INTER_LINEAR)


def _dark_modules(symbol: Array) -> Array:
    return _sampled(symbol, _MODULES) < 0


def _template(dark: Array) -> Array:
    """A blurred dot at each dark module."""
    dots = np.zeros((_SIDE_PX, _SIDE_PX), np.float32)
    centres = 2**_SUBPIXEL_BITS * _MODULE_PX * (_MODULES[dark] + _HALF_SIDE_MODULES)
    for x, y in np.round(centres).astype(int).tolist():
        cv2.circle(dots, (x, y), _DOT_RADIUS_SUBPIXELS, [-1], cv2.FILLED, shift=_SUBPIXEL_BITS)
    return cv2.GaussianBlur(dots, (0, 0), _TEMPLATE_BLUR_SIGMA_PX)


def _rendered(dark: Array) -> Array:
    """The modules as squares, with every other row shifted, and a dot in two corners to show zxing-cpp their extent."""
    squares = np.kron(np.where(dark, 0, 255), np.ones((_SQUARE_PX, _SQUARE_PX))).astype(np.uint8)
    odd_rows = np.arange(len(squares)) // _SQUARE_PX % 2 == 1
    squares[odd_rows] = np.roll(squares[odd_rows], _SQUARE_PX // 2, axis=1)
    squares[0, 0] = squares[-1, -1] = 0
    return np.pad(squares, _QUIET_ZONE_PX, constant_values=255)
