"""Finds a hand or a sleeve above the zone, from the network's map of hands in each whole frame."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from pickcell.core.arrays import Image
from pickcell.core.camera import Camera
from pickcell.perception.detection.footprints import Table
from pickcell.perception.detection.maps import Maps
from pickcell.perception.detection.table_plane import lies_flat

_MIN_HAND_AREA_PX = 150
_HEIGHTS_M = np.arange(0.02, 0.6, 0.04)
_HINT_LOG_ODDS = 2
"""Added to a map of hands, so that its mask takes in the less certain pixels too."""


def hand_in_zone(
    table: Table, cameras: Mapping[str, Camera], frames: Mapping[str, Image], glances: Mapping[str, Maps]
) -> bool:
    """Whether one view is sure of an arm, and a second view places it above the zone."""
    hands = {name: replace(maps, item=maps.hand) for name, maps in glances.items() if maps.hand is not None}
    for name, sure in hands.items():
        if not _is_an_arm(cameras, frames, name, sure):
            continue
        # From the side, a hand is small and often hidden, so a hint is enough to tell where it is.
        hints = {other: maps.weighed(_HINT_LOG_ODDS) for other, maps in hands.items() if other != name}
        for other, hint in hints.items():
            if table.masks_intersect_above({name: sure, other: hint}, _HEIGHTS_M):
                return True
    return False


def _is_an_arm(cameras: Mapping[str, Camera], frames: Mapping[str, Image], name: str, hand: Maps) -> bool:
    """An arm reaches the image's border. So does a stripe of sun, but that lies flat."""
    if cv2.countNonZero(hand.mask) < _MIN_HAND_AREA_PX:
        return False
    camera = cameras[name]
    hint = hand.weighed(_HINT_LOG_ODDS)
    reaches_border = len(hint.outline) > 0 and hint.share_on_border(camera.width, camera.height) > 0
    return reaches_border and not lies_flat(cameras, frames, name, hand)
