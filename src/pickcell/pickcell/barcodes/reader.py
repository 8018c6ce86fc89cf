"""Reads every code in an image, and keeps a text only if separate attempts agree on it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from pickcell.arrays import Array, Image
from pickcell.barcodes.decode import MATRIX, RETAIL, Barcode, decode
from pickcell.barcodes.locate import Region, locate

_LEAST_VOTES = 2
_LEAD_OVER_RIVALS = 3
_LEAST_BARS = 18


def read_barcodes(image: Image) -> list[Barcode]:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    plain = decode(grey)
    codes = [code for code in plain if code.format in MATRIX]
    linear = [code for code in plain if code.format not in MATRIX]
    regions = locate(grey)
    for code in linear:
        if not any(region.contains(_centre(code)) for region in regions):
            regions.append(_region_of(code))

    unread = []
    for region in regions:
        votes = [code for code in linear if region.contains(_centre(code))]
        for attempt in _attempts(grey, region):
            votes += attempt
            if len(votes) >= 3 and len({code.text for code in votes}) == 1:
                break
        accepted = _elect(votes)
        if len(accepted) == 1 and accepted[0].format not in MATRIX:
            accepted = [replace(accepted[0], polygon=_outline(accepted[0], region))]
        codes += [code for code in accepted if not any(_same(code, other) for other in codes)]
        if not accepted and (votes or _count_bars(grey, region) >= _LEAST_BARS):
            unread.append(Barcode(None, None, region.corners()))
    return codes + [code for code in unread if not any(_region_of(read).contains(_centre(code)) for read in codes)]


def _attempts(grey: Image, region: Region) -> Iterator[list[Barcode]]:
    """Decodes the rectified region at several sizes and sharpnesses."""
    for width, sharpening in ((700, 0), (500, 1), (1000, 0), (700, 2), (1000, 1.5), (380, 0), (500, 3), (1500, 1)):
        patch, to_image = _rectify(grey, region, width, margin=0.4)
        smooth = cv2.blur(patch.astype(np.float32), (1, 7))
        sharp = smooth + sharpening * (smooth - cv2.GaussianBlur(smooth, (0, 1), width / 170))
        found = decode(np.clip(sharp, 0, 255).astype(np.uint8), upright=True, local_threshold=sharpening < 2)
        yield [replace(code, polygon=code.polygon @ to_image[:, :2].T + to_image[:, 2]) for code in found]


def _rectify(grey: Image, region: Region, width: int, margin: float) -> tuple[Image, Array]:
    """The region with upright bars and `width` pixels across them, and the affine map back to the image."""
    size = np.array([round(width * (1 + 2 * margin)), 120])
    linear = region.axes * (region.size * (1 / width, 1.1 / size[1]))
    to_image = np.column_stack([linear, region.centre - linear @ (size - 1) / 2])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, to_image, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE), to_image


def _elect(votes: list[Barcode]) -> list[Barcode]:
    counts = Counter(code.text for code in votes)
    codes = {code.text: code for code in reversed(votes)}.values()
    return [
        code
        for code in codes
        if counts[code.text] >= _LEAST_VOTES
        and all(counts[code.text] >= _LEAD_OVER_RIVALS * counts[other.text] for other in codes if _rivals(code, other))
    ]


def _rivals(code: Barcode, other: Barcode) -> bool:
    """Whether `code` may be a misreading of `other`: a retail code with other digits, or a part of a longer code."""
    return code.text != other.text and (code.format in RETAIL or str(code.text) in str(other.text))


def _count_bars(grey: Image, region: Region) -> int:
    profile = _rectify(grey, region, 600, margin=0)[0][30:90].mean(axis=0)
    dark = profile < profile.mean()
    return int(np.count_nonzero(dark[1:] & ~dark[:-1])) if profile.std() > 15 else 0


def _outline(code: Barcode, region: Region) -> Array:
    """The decoder knows where the bars start and end, and the region how tall they are."""
    across = (code.polygon - region.centre) @ region.axes[:, 0]
    centre = region.centre + region.axes[:, 0] * (across.min() + across.max()) / 2
    return Region(centre, region.angle, np.array([np.ptp(across), region.size[1]])).corners()


def _region_of(code: Barcode) -> Region:
    across, down = code.polygon[1] - code.polygon[0], code.polygon[3] - code.polygon[0]
    size = np.maximum(np.linalg.norm([across, down], axis=1), 8)
    return Region(_centre(code), float(np.arctan2(across[1], across[0])), size)


def _same(a: Barcode, b: Barcode) -> bool:
    """One code that fell into two regions, as opposed to two labels with one text."""
    near = np.linalg.norm(_centre(a) - _centre(b)) < 0.3 * _region_of(a).size[0]
    return a.text == b.text and bool(near or _region_of(a).contains(_centre(b)) or _region_of(b).contains(_centre(a)))


def _centre(code: Barcode) -> Array:
    return np.asarray(code.polygon.mean(axis=0))
