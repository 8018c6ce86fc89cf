"""Reads the codes on an item from its views."""

from dataclasses import replace

import cv2
import numpy as np

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.barcode import Barcode
from pickcell.core.camera import Camera
from pickcell.core.cuboid import FACES, Cuboid
from pickcell.core.measurement import Measurement
from pickcell.perception.barcodes.ink import print_on
from pickcell.perception.barcodes.reader import BarcodeReader
from pickcell.perception.detection.views import View

_FACES = (*FACES.values(), (0, 1, 2, 3))
"""With the underside, for a camera that looks up through glass or a gap."""
_SAME_PLACE_M = 0.02
_RIM_M = 0.01
_STEEPEST = np.cos(np.radians(78))
_COARSEST_M = 0.0012
"""With larger pixels only an outsize code can be read, so less is tried."""
_LEAST_WINDOW_PX = 160
"""The reader enlarges a smaller image, and then takes letters for bars."""
_NODES = 17
_GLANCE_M, _QUIET_M = 0.0009, 0.015
"""A face is searched for print with pixels of up to this size, and then read that far around the print."""


def read_views(reader: BarcodeReader, rig: Rig, views: list[View], measurement: Measurement | None) -> list[Barcode]:
    """The codes on the item, with polygons in the pixels of the full frames. A code in several views counts once."""
    if not measurement or measurement.irregular or rig.standard_part:
        return _read_crops(reader, rig, views)
    faces = (_read_face(reader, rig, views, measurement.cuboid, corners) for corners in _FACES)
    return sorted((code for codes in faces for code in codes), key=lambda code: code.text is None)


def _read_face(
    reader: BarcodeReader, rig: Rig, views: list[View], box: Cuboid, indices: tuple[int, ...]
) -> list[Barcode]:
    """From the camera that sees the face best, and from the next while a part is unseen or a code unread."""
    corners = box.corners()[list(indices)]
    centre = corners.mean(axis=0)
    outward, sights = (centre - box.centre) / np.linalg.norm(centre - box.centre), []
    for view in views:
        camera = rig.cameras[view.name]
        squareness = outward @ (camera.position - centre) / np.linalg.norm(camera.position - centre)
        if squareness > _STEEPEST:
            sights.append((camera.metres_per_pixel(centre) / squareness, camera, view))

    found: list[tuple[Array, Barcode]] = []
    for _, camera, view in sorted(sights, key=lambda sight: sight[0]):
        for place, code in _read_unwarped(reader, camera, view, corners):
            near = [
                other
                for spot, other in found
                if np.linalg.norm(spot - place) < _SAME_PLACE_M and other.view != code.view
            ]
            if not near or (code.text is not None and all(other.text is None for other in near)):
                found = [*((spot, other) for spot, other in found if other not in near), (place, code)]
        coarse = camera.metres_per_pixel(centre) > _COARSEST_M
        if _in_crop(camera, view, corners) and (coarse or all(code.text is not None for _, code in found)):
            break
    return [code for _, code in found]


def _in_crop(camera: Camera, view: View, points: Array) -> bool:
    pixels = camera.project(points) - view.origin
    return bool(((pixels >= 0) & (pixels < view.crop.shape[1::-1])).all())


def _read_unwarped(reader: BarcodeReader, camera: Camera, view: View, corners: Array) -> list[tuple[Array, Barcode]]:
    """The codes on one face as seen from straight ahead, each with its place on the table."""
    axes = corners[[1, 3]] - corners[0]
    sides = np.linalg.norm(axes, axis=1)
    axes /= sides[:, None]
    scale = camera.metres_per_pixel(corners.mean(axis=0))
    # Repeated far beyond the crop, its border's pixels would look like bars.
    border = cv2.BORDER_REPLICATE if _in_crop(camera, view, corners) else cv2.BORDER_CONSTANT
    size = np.ceil((sides + 2 * _RIM_M) / scale).astype(int)

    def on_table(pixels: Array) -> Array:
        return np.asarray(corners[0] + ((pixels + 0.5) * scale - _RIM_M) @ axes)

    def unwarped(low: Array, high: Array, step: int, interpolation: int) -> Image:
        """Every `step`th pixel. The lens bends slowly, so a few points are projected and the rest lie between them."""
        count = -((low - high) // step)
        gaps = -(-count // (_NODES - 2))
        nodes = np.dstack(np.meshgrid(*((np.arange(_NODES) - 0.5) * gap - 0.5 for gap in gaps))) * step + low
        few = (camera.project(on_table(nodes)) - view.origin).astype(np.float32)
        grid = cv2.resize(few, (_NODES * gaps).tolist())[gaps[1] :, gaps[0] :][: count[1], : count[0]]
        return cv2.remap(view.crop, grid, None, interpolation, borderMode=border, borderValue=(128,) * 3)

    step, rim = max(1, int(_GLANCE_M / scale)), np.full(2, int(_RIM_M / scale))
    corner, extent = step * print_on(unwarped(rim, size - rim, step, cv2.INTER_LINEAR))
    if not extent.any():
        return []
    margin, coarse = round(_QUIET_M / scale + 0.05 * extent.max()), scale > _COARSEST_M
    if not coarse:
        margin = max(margin, (_LEAST_WINDOW_PX - extent.max()) // 2)
    low, high = np.maximum(rim + corner - margin, 0), np.minimum(rim + corner + extent + margin, size)
    found = reader(unwarped(low, high, 1, cv2.INTER_CUBIC), coarse=coarse, unwarped=True)
    return [
        (on_table(code.centre), replace(code, polygon=camera.project(on_table(code.polygon)), view=view.name))
        for code in (replace(code, polygon=code.polygon + low) for code in found)
        if (np.abs(code.centre - size / 2) * scale < sides / 2).all()
    ]


def _read_crops(reader: BarcodeReader, rig: Rig, views: list[View]) -> list[Barcode]:
    found = [
        replace(code, polygon=code.polygon + view.origin, view=view.name)
        for view in views
        for code in reader(view.crop, coarse=_is_coarse(rig, view))
        if view.shows_item_at(code.centre + view.origin)
    ]
    codes: list[Barcode] = []
    for code in sorted(found, key=lambda code: code.text is None):
        others = [other for other in codes if other.view != code.view]
        if not any(_meet(rig, code, other) if code.text is None else code.text == other.text for other in others):
            codes.append(code)
    return codes


def _is_coarse(rig: Rig, view: View) -> bool:
    return not rig.standard_part and rig.cameras[view.name].metres_per_pixel(rig.focus) > _COARSEST_M


def _meet(rig: Rig, a: Barcode, b: Barcode) -> bool:
    """Whether the lines of sight to two codes cross."""
    first, second = rig.cameras[str(a.view)], rig.cameras[str(b.view)]
    across = np.cross(first.rays(a.centre), second.rays(b.centre))
    return bool(abs(across @ (first.position - second.position)) < _SAME_PLACE_M * np.linalg.norm(across))
