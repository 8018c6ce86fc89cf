"""Merges what the three views show of an item's barcodes."""

from dataclasses import replace

import numpy as np

from pickcell.barcodes.decode import Barcode
from pickcell.barcodes.reader import read_barcodes
from pickcell.detection.views import View
from pickcell.rig.files import Rig

_SAME_PLACE_M = 0.02


def read_views(rig: Rig, views: list[View]) -> list[Barcode]:
    """The codes on the item, with polygons in the pixels of the full frames. A code in several views counts once."""
    found = [
        replace(code, polygon=code.polygon + view.origin, view=view.name)
        for view in views
        for code in read_barcodes(view.crop)
        if view.shows_item_at(code.polygon.mean(axis=0) + view.origin)
    ]
    codes: list[Barcode] = []
    for code in sorted(found, key=lambda code: code.text is None):
        others = [other for other in codes if other.view != code.view]
        if not any(_meet(rig, code, other) if code.text is None else code.text == other.text for other in others):
            codes.append(code)
    return codes


def _meet(rig: Rig, a: Barcode, b: Barcode) -> bool:
    """Whether the lines of sight to two codes cross."""
    first, second = rig.cameras[str(a.view)], rig.cameras[str(b.view)]
    across = np.cross(first.rays(a.polygon.mean(axis=0)), second.rays(b.polygon.mean(axis=0)))
    return bool(abs(across @ (first.position - second.position)) < _SAME_PLACE_M * np.linalg.norm(across))
