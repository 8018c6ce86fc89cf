"""What a photo of the empty table adds to the masks.

What looks just as it did then is no item. A change counts only if the table around the item is unchanged, so a
stale photo is mostly ignored.
"""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.maps import Maps

_UNCHANGED = 0.95
"""The correlation from which a whole thing is a part of the station."""
_SURROUNDINGS_PX, _EVERY = 4, 4
_PATCH = (7, 7)
_NOISE = 0.008
"""Of the logarithm of brightness. A fainter pattern proves nothing."""
_ALIKE = (0.6, 0.85)
"""Between these correlations, a patch goes from doubtful to surely background."""
_SAME, _CHANGED = 0.05, 0.13
"""Changes of a colour's logarithm."""
_ALL_OF_THE_RIM, _MOST_OF_THE_RIM, _LEAST_SAME = 0.99, 0.8, 0.4
"""Shares of the window's rim that show an empty view to be fresh."""
_NEW_LOG_ODDS, _RATIO_LOG_ODDS = 4.5, 7.0
_SAME_LOG_ODDS, _SHADOW_LOG_ODDS = -5.0, -2.5
"""What each kind of change adds to the network's log-odds that a pixel shows the item."""


def is_in_both(frame: Image, empty: Image, maps: Maps) -> bool:
    """Whether the empty view shows the same thing within and around the mask."""
    rows, columns = np.nonzero(maps.distance[::_EVERY, ::_EVERY] < _SURROUNDINGS_PX * maps.zoom)
    pixels = maps.to_frame(_EVERY * np.column_stack([columns, rows]))
    x, y = pixels.clip(0, np.array(frame.shape[1::-1]) - 1).astype(int).T
    now, before = frame[y, x].astype(np.float32), empty[y, x].astype(np.float32)
    now -= now.mean(axis=0)
    before -= before.mean(axis=0)
    return bool(np.vdot(now, before) > _UNCHANGED * np.linalg.norm(now) * np.linalg.norm(before))


def without_background(frame: Image, empty: Image, maps: Maps) -> Maps:
    """Takes out of the mask each patch whose pattern the empty view has too, in light or in shadow."""
    now, before = (_pattern(maps.picture_from(image)) for image in (frame, empty))
    power = (cv2.blur(now * now, _PATCH) + cv2.blur(before * before, _PATCH)) / 2
    correlation = cv2.blur(now * before, _PATCH) / (power + _NOISE**2)
    kept = np.interp(correlation, _ALIKE, (1, 0))
    return replace(maps, item=(maps.item * kept).astype(np.uint8))


def with_what_is_new(frame: Image, empty: Image, maps: Maps) -> Maps:
    """Makes a pixel likelier to be item if it has changed other than by a shadow, and nothing around the item has."""
    same, new = _changes(frame, empty, maps, _ALL_OF_THE_RIM)
    return maps.weighed(_NEW_LOG_ODDS * new) if same.any() else maps


def by_colour(frame: Image, empty: Image, maps: Maps, *, overhead: bool) -> Maps:
    """The ratio method's boxes must differ from the table in colour, so there the change outweighs the network.

    Only the `overhead` camera sees shadows, as the others are level with the table.
    """
    darker = _SHADOW_LOG_ODDS if overhead else 0
    same, new = _changes(frame, empty, maps, _MOST_OF_THE_RIM)
    return maps.weighed(np.select([new, same], [_RATIO_LOG_ODDS, _SAME_LOG_ODDS], darker)) if same.any() else maps


def _changes(frame: Image, empty: Image, maps: Maps, least_share: float) -> tuple[Array, Array]:
    """Which pixels are unchanged, and which are new. Both are blank if the empty view is stale.

    It is fresh if `least_share` of the window's rim has no new pixel.
    """
    now, before = (np.log(cv2.blur(maps.picture_from(image), (3, 3)) + np.float32(10)) for image in (frame, empty))
    rim = np.ones(maps.item.shape, bool)
    rim[_SURROUNDINGS_PX:-_SURROUNDINGS_PX, _SURROUNDINGS_PX:-_SURROUNDINGS_PX] = False
    change = now - before
    change -= np.median(change[rim], axis=0)
    amount = np.abs(change).max(axis=2)
    shadow = (change.max(axis=2) < 0) & (np.ptp(change, axis=2) < _CHANGED)
    same, new = amount < _SAME, (amount > _CHANGED) & ~shadow
    fresh = 1 - new[rim].mean() >= least_share and same[rim].mean() > _LEAST_SAME
    return same & fresh, new & fresh


def _pattern(image: Image) -> Array:
    """The fine detail of the brightness. In logarithms, it is the same at any exposure."""
    brightness = np.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) + np.float32(10))
    return cv2.GaussianBlur(brightness, (3, 3), 0.8) - cv2.blur(brightness, _PATCH)
