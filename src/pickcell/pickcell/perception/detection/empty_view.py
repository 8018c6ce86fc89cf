"""Background subtraction: what a photo of the empty table adds to the masks.

What looks just as it did then is no item. A change counts only if the table around the item is unchanged, so a
stale photo is mostly ignored.
"""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Array, Image
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.photometry import log_grey, log_intensity

_FIXTURE_CORRELATION = 0.95
"""Above this, a whole thing is a part of the station."""
_SURROUNDINGS_MASK_PX = 4
_SAMPLE_STRIDE = 4

_PATCH_WINDOW_PX = (7, 7)
_SMOOTHING_WINDOW_PX = (3, 3)
_TEXTURE_SIGMA_PX = 0.8
_LOG_NOISE = 0.008
"""A fainter texture proves nothing."""
_BACKGROUND_CORRELATIONS = (0.6, 0.85)
"""Between these, a patch goes from doubtful to surely background."""

_UNCHANGED_LOG_DIFFERENCE = 0.05
_CHANGED_LOG_DIFFERENCE = 0.13
# An empty view is fresh if these shares of the window's border have nothing new, and are unchanged.
_MIN_CLEAR_BORDER_SHARE = 0.99
_RATIO_MIN_CLEAR_BORDER_SHARE = 0.8
_MIN_UNCHANGED_BORDER_SHARE = 0.4

# What each kind of change adds to the network's log-odds that a pixel shows the item.
_NEW_LOG_ODDS = 4.5
_RATIO_NEW_LOG_ODDS = 7.0
_RATIO_UNCHANGED_LOG_ODDS = -5.0
_RATIO_SHADOW_LOG_ODDS = -2.5


def is_in_both(frame: Image, empty: Image, maps: Maps) -> bool:
    """Whether the empty view shows the same thing within and around the mask, by normalised cross-correlation."""
    distances = maps.distance[::_SAMPLE_STRIDE, ::_SAMPLE_STRIDE]
    rows, columns = np.nonzero(distances < _SURROUNDINGS_MASK_PX * maps.zoom)
    pixels = maps.to_frame(_SAMPLE_STRIDE * np.column_stack([columns, rows]))
    height, width = frame.shape[:2]
    x, y = pixels.clip(0, (width - 1, height - 1)).astype(int).T
    now = frame[y, x].astype(np.float32)
    before = empty[y, x].astype(np.float32)
    now -= now.mean(axis=0)
    before -= before.mean(axis=0)
    return bool(np.vdot(now, before) > _FIXTURE_CORRELATION * np.linalg.norm(now) * np.linalg.norm(before))


def without_background(frame: Image, empty: Image, maps: Maps) -> Maps:
    """Takes out of the mask each patch whose texture the empty view has too, in light or in shadow."""
    now = _texture(maps.picture_from(frame))
    before = _texture(maps.picture_from(empty))
    variance = (cv2.blur(now * now, _PATCH_WINDOW_PX) + cv2.blur(before * before, _PATCH_WINDOW_PX)) / 2
    correlation = cv2.blur(now * before, _PATCH_WINDOW_PX) / (variance + _LOG_NOISE**2)
    kept_share = np.interp(correlation, _BACKGROUND_CORRELATIONS, (1, 0))
    return replace(maps, item=(maps.item * kept_share).astype(np.uint8))


def with_what_is_new(frame: Image, empty: Image, maps: Maps) -> Maps:
    """Makes a pixel likelier to be item if it has changed other than by a shadow, and nothing around the item has."""
    changes = _changes(frame, empty, maps, _MIN_CLEAR_BORDER_SHARE)
    if changes is None:
        return maps
    _, new = changes
    return maps.weighed(np.where(new, _NEW_LOG_ODDS, 0))


def by_colour(frame: Image, empty: Image, maps: Maps, *, overhead: bool) -> Maps:
    """The ratio method's boxes must differ from the table in colour, so there the change outweighs the network.

    Only the `overhead` camera sees shadows, as the others are level with the table.
    """
    changes = _changes(frame, empty, maps, _RATIO_MIN_CLEAR_BORDER_SHARE)
    if changes is None:
        return maps
    unchanged, new = changes
    otherwise = _RATIO_SHADOW_LOG_ODDS if overhead else 0
    return maps.weighed(np.select([new, unchanged], [_RATIO_NEW_LOG_ODDS, _RATIO_UNCHANGED_LOG_ODDS], otherwise))


def _changes(frame: Image, empty: Image, maps: Maps, min_clear_border_share: float) -> tuple[Array, Array] | None:
    """Which pixels are unchanged, and which are new. None if the empty view is stale."""
    now = log_intensity(cv2.blur(maps.picture_from(frame), _SMOOTHING_WINDOW_PX))
    before = log_intensity(cv2.blur(maps.picture_from(empty), _SMOOTHING_WINDOW_PX))
    border = np.ones(maps.item.shape, bool)
    inner = slice(_SURROUNDINGS_MASK_PX, -_SURROUNDINGS_MASK_PX)
    border[inner, inner] = False
    difference = now - before
    exposure_change = np.median(difference[border], axis=0)
    difference -= exposure_change

    amount = np.abs(difference).max(axis=2)
    darker = difference.max(axis=2) < 0
    same_hue = np.ptp(difference, axis=2) < _CHANGED_LOG_DIFFERENCE
    shadow = darker & same_hue
    unchanged = amount < _UNCHANGED_LOG_DIFFERENCE
    new = (amount > _CHANGED_LOG_DIFFERENCE) & ~shadow
    clear_border_share = 1 - new[border].mean()
    if clear_border_share >= min_clear_border_share and unchanged[border].mean() > _MIN_UNCHANGED_BORDER_SHARE:
        return unchanged, new
    return None


def _texture(image: Image) -> Array:
    """The log intensity, band-pass filtered."""
    grey = log_grey(image)
    return cv2.GaussianBlur(grey, _SMOOTHING_WINDOW_PX, _TEXTURE_SIGMA_PX) - cv2.blur(grey, _PATCH_WINDOW_PX)
