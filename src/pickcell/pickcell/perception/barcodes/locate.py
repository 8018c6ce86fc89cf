"""Finds barcodes: a detector proposes boxes, line segments give the bars' direction, and a network marks the bars."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.core.images import shrunk
from pickcell.perception.barcodes.windows import contains, ink_contrast, moved, quad_of, sides_of, window
from pickcell.perception.detection.detections import Detection
from pickcell.perception.detection.detector import Detector
from pickcell.perception.model import SHIPPED, Model

MOST_CODES = 24
"""In one image."""
_LEAST_SCORE = 0.1
_FAR_SIDE = 160
"""The detector misses codes that fill the image unless it sees it this small."""
_CLOSE_LOOK = 1.8
"""A large image is searched once more, at this many of its pixels to one of the detector's."""
_SEGMENT_SIDE = 180
_SAME_ANGLE = np.radians(9)
_SURE_BARS = 2.5
_LOW = 0.25
"""The share of a window's height below which the network may overlook the bars."""
_WINDOW = (128, 64)


@dataclass(frozen=True, eq=False)
class Region:
    polygon: Array
    quad: Array
    """As `quad_of` orders it: the first and the last corner are the ends of one outer bar."""
    sureness: float


class Locator:
    def __init__(self) -> None:
        self._detector, self._marker = (
            Detector(SHIPPED / "barcode_detector.onnx"),
            Model(SHIPPED / "barcode_region.onnx"),
        )
        self._segments = cv2.createLineSegmentDetector(cv2.LSD_REFINE_NONE, 1.0)
        self.digest = hashlib.sha256((self._detector.digest + self._marker.digest).encode()).hexdigest()

    def propose(self, image: Image, *, coarse: bool = False) -> list[Detection]:
        """Boxes labelled `linear` or `matrix`, best first. Some overlap. No code fills a `coarse` image."""
        longest = max(image.shape[:2])
        sides = [min(self._detector.side, longest if coarse else max(longest, _FAR_SIDE))]
        if not coarse and sides != [_FAR_SIDE]:
            sides.insert(0, _FAR_SIDE)
        if longest > 1.25 * _CLOSE_LOOK * self._detector.side:
            sides.append(round(min(longest / _CLOSE_LOOK, 1440)))
        image = shrunk(image, sides[-1])
        found = [one for side in sides for one in self._detector(image, _LEAST_SCORE * (3 if coarse else 1), side)]
        zoom = longest / max(image.shape[:2])
        found = [one.moved(zoom, 0) for one in found]
        return sorted(found, key=lambda one: -one.score)[: 2 * MOST_CODES]

    def outline(self, image: Image, box: tuple[float, ...]) -> Region | None:
        """The linear code in the box, or None if it holds no bars."""
        corners = np.reshape(box, (2, 2))
        centre, size = corners.mean(axis=0) - 0.5, corners[1] - corners[0]
        # A low or blurred code's long sides can outweigh its bars, and then the network finds none across them.
        regions = []
        for segments in self._clusters(image, centre, size):
            if region := self._fitted(image, centre, size, segments):
                regions.append(region)
                if region.sureness > _SURE_BARS:
                    break
        return max(regions, key=lambda region: region.sureness, default=None)

    def _fitted(self, image: Image, centre: Array, size: Array, segments: Array) -> Region | None:
        x, y = _aligned(segments).sum(axis=0)
        angle = np.arctan2(-x, y)
        # The longest sides that a rectangle at this angle can have within the box.
        cos, sin = np.abs([np.cos(angle), np.sin(angle)]) + 1e-6
        quad = quad_of(centre, angle, 1.3 * np.array([(size / (cos, sin)).min(), (size / (sin, cos)).min()]) + 4)
        if region := self._narrowed(image, quad, angle, segments):
            return region
        # A low code that lies aslant fills too little of that rectangle for the network.
        axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        low, high = np.percentile(segments.reshape(-1, 2) @ axes.T, (10, 90), axis=0)
        length, height = sides_of(quad)
        if high[1] - low[1] > _LOW * height:
            return None
        quad = quad_of((low + high) / 2 @ axes, angle, np.array([length, 2 * (high[1] - low[1]) + 4]))
        return self._narrowed(image, quad, angle, segments)

    def _narrowed(self, image: Image, quad: Array, angle: float, segments: Array) -> Region | None:
        """Marks the bars, and again in a window that suits them better."""
        region = None
        for _ in range(4):
            if not (region := self._mark(image, quad, segments)):
                return None
            shares = sides_of(region.quad) / sides_of(quad)
            if shares.min() > 0.45 and shares[0] < 0.85 and shares[1] < 0.9:
                break
            quad = quad_of(region.quad.mean(axis=0), angle, sides_of(region.quad) * (1.5, 1.6) + 4)
        return region

    def _clusters(self, image: Image, centre: Array, size: Array) -> list[Array]:
        """The two largest clusters of parallel line segments in the box, as pairs of end points."""
        size = size + 0.1 * size.max()
        pixels = np.maximum(size * min(_SEGMENT_SIDE / size.max(), 2), 8).astype(int)
        x0, y0, x1, y1 = np.concatenate([centre - size / 2, centre + size / 2 + 1]).clip(0).astype(int)
        if not (crop := image[y0:y1, x0:x1]).size:
            return []
        grey = ink_contrast(cv2.resize(crop, pixels.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32))
        grey = cv2.GaussianBlur(grey, (0, 0), 0.6)
        found = self._segments.detect(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX).astype(np.uint8))[0]
        if found is None:
            return []
        segments = (found.reshape(-1, 2, 2) + 0.5) * crop.shape[1::-1] / pixels - 0.5 + np.array([x0, y0])
        x, y = (segments[:, 1] - segments[:, 0]).T
        angles = np.arctan2(y, x)
        alike = np.abs(np.sin(angles[:, None] - angles)) < _SAME_ANGLE
        first = (weights := alike @ np.hypot(x, y) ** 0.3).argmax()
        second = (weights * (np.abs(np.sin(angles - angles[first])) > 3 * _SAME_ANGLE)).argmax()
        return [segments[alike[first]], segments[alike[second]]]

    def _mark(self, image: Image, quad: Array, segments: Array) -> Region | None:
        grey, to_image = window(image, quad, _WINDOW)
        logits = cv2.resize(self._marker.run(grey[..., None])[0][0], None, fx=2, fy=2)
        contours = cv2.findContours((logits > 0).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not contours or cv2.contourArea(contour := max(contours, key=cv2.contourArea)) < 0.02 * logits.size:
            return None
        inside = cv2.fillPoly(np.zeros(logits.shape, np.uint8), [contour], [1]) > 0
        spread = (contour + np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])).reshape(-1, 2)
        hull = cv2.convexHull(((spread + 0.5) / 2 - 0.5).astype(np.float32))
        polygon = cv2.approxPolyDP(hull, 0.5, True)[:, 0]
        ends = 2 * moved(segments.reshape(-1, 2), np.linalg.inv(to_image)).reshape(-1, 2, 2) + 1
        bars = ends[[contains(contour, middle) for middle in ends.mean(axis=1)]]
        quad = moved(_quad(inside, bars) / 2 - 0.5, to_image)
        return Region(moved(polygon, to_image), quad, float(np.median(logits[inside])))


def _aligned(segments: Array) -> Array:
    """Each segment as a vector, turned to point the same way as the first."""
    vectors = segments[:, 1] - segments[:, 0]
    return np.asarray(vectors * np.sign(vectors @ vectors[0])[:, None])


def _quad(mask: Array, bars: Array) -> Array:
    """Straight sides around the mask, of which left and right lean as the segments there do in perspective."""
    columns = np.flatnonzero(mask.any(axis=0))
    inner = columns[len(columns) // 8 : len(columns) - len(columns) // 8]
    top = np.polyfit(inner + 0.5, mask[:, inner].argmax(axis=0), 1)
    bottom = np.polyfit(inner + 0.5, len(mask) - mask[::-1, inner].argmax(axis=0), 1)
    x = np.array([columns[0], columns[-1] + 1, columns[-1] + 1, columns[0]], float)
    y = np.concatenate([np.polyval(top, x[:2]), np.polyval(bottom, x[2:])])
    if (y[:2] >= y[:1:-1]).any():
        # The mark is a wedge whose sides cross.
        y = np.repeat(np.flatnonzero(mask.any(axis=1))[[0, -1]] + (0.0, 1.0), 2)

    # Two more rows stand for an upright bar at each end, in case there are few segments.
    (across, down), places = (bars[:, 1] - bars[:, 0]).T, bars[..., 0].mean(axis=1)
    rows = np.vstack([np.column_stack([places * down, down]), np.column_stack([x[:2], np.ones(2)]) * len(mask) / 8])
    lean = np.polyval(np.linalg.lstsq(rows, np.append(across, (0, 0)), rcond=None)[0], x)
    shift = lean * (y - y[::-1]) / 2
    return np.column_stack([x + shift + np.abs(shift) * (1, -1, -1, 1), y])
