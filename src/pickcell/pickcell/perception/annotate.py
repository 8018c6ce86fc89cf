"""Draws a record onto the frames that it came from."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.camera import Camera
from pickcell.core.cuboid import FACES, Cuboid
from pickcell.core.images import shrunk
from pickcell.core.record import Footprint, Record, Sides
from pickcell.core.text import barcodes_text, in_ascii, size_text

_VIEW_PX = 640
PANEL_PX = (_VIEW_PX, _VIEW_PX)
_NAME_PX = 20
_NAME_MARGIN_PX = 6
_CAPTION_PX = 48
BACKGROUND = (28, 30, 34)
_MASK_FILL = (255, 200, 0, 60)
_MASK_EDGE = (255, 200, 0, 255)
_BOX = (0, 255, 110)
_READ_CODE = (0, 170, 255)
_UNREAD_CODE = (255, 60, 60)


def annotate(
    rig: Rig, images: Mapping[str, Image], record: Record, outlines: Mapping[str, list[Array]] | None = None
) -> PilImage.Image:
    """The views side by side with the outlines, the measured box and the barcodes, over a caption."""
    panels = [panel(rig, view, image, record, (outlines or {}).get(view, [])) for view, image in images.items()]
    height = max(one.height for one in panels)
    sheet = PilImage.new("RGB", (_VIEW_PX * len(panels), height + _CAPTION_PX), BACKGROUND)
    for number, one in enumerate(panels):
        sheet.paste(one, (number * _VIEW_PX, 0))
    font = ImageFont.load_default(28)
    ImageDraw.Draw(sheet).text((14, height + _CAPTION_PX / 2), _caption(record), "white", font, anchor="lm")
    return sheet


def panel(
    rig: Rig,
    view: str,
    image: Image,
    record: Record,
    outlines: Sequence[Array] = (),
    within_px: tuple[int, int] = PANEL_PX,
) -> PilImage.Image:
    """One view. It is shrunk first, so that the lines and the name are as clear at any size."""
    height, width = image.shape[:2]
    scale = min(within_px[0] / width, within_px[1] / height)
    small = PilImage.fromarray(shrunk(image, round(scale * max(width, height))))
    draw = ImageDraw.Draw(small, "RGBA")
    for outline in outlines:
        draw.polygon((outline * small.width / image.shape[1]).ravel().tolist(), _MASK_FILL, _MASK_EDGE)
    if record.size_mm and record.pose:
        _draw_box(draw, rig.cameras[view].resized(*small.size), record.size_mm, record.pose)
    for code in record.barcodes:
        if code.view == view:
            closed = np.array(code.polygon + code.polygon[:1]) * small.width / rig.cameras[view].width
            draw.line(closed.ravel().tolist(), _UNREAD_CODE if code.text is None else _READ_CODE, width=3)
    draw_name(small, view)
    return small


def draw_name(picture: PilImage.Image, view: str) -> None:
    """On a dark plate in the top left corner. A long name is set smaller, so that it fits."""
    room_px = max(1, picture.width - 2 * _NAME_MARGIN_PX)
    length_px = ImageFont.load_default(_NAME_PX).getlength(view)
    font = ImageFont.load_default(_NAME_PX * min(1, room_px / length_px))
    plate = (0, 0, font.getlength(view) + 2 * _NAME_MARGIN_PX, _NAME_PX + 2 * _NAME_MARGIN_PX)
    draw = ImageDraw.Draw(picture)
    draw.rectangle(plate, BACKGROUND)
    draw.text((_NAME_MARGIN_PX, _NAME_MARGIN_PX + _NAME_PX / 2), view, "white", font, anchor="lm")


def _caption(record: Record) -> str:
    size = f"{size_text(record.size_mm)} mm" if record.size_mm else f"{record.status}: {record.reason}"
    facts = [size, barcodes_text(record.barcodes), record.goods, f"{record.outcome or ''} {record.bin or ''}"]
    return in_ascii("     ".join(filter(None, facts)))


def _draw_box(draw: ImageDraw.ImageDraw, camera: Camera, size_mm: Sides, pose: Footprint) -> None:
    """The faces that are turned to the camera."""
    sides = np.divide(size_mm.as_tuple(), 1000)
    box = Cuboid(pose.x_mm / 1000, pose.y_mm / 1000, math.radians(pose.yaw_deg), *sides)
    for corners in FACES.values():
        face = box.corners()[[*corners, corners[0]]]
        middle = face[:-1].mean(axis=0)
        if (middle - box.centre) @ (camera.position - middle) > 0:
            draw.line(camera.project(face).ravel().tolist(), _BOX, width=2)
