"""Draws a record onto the frames that it came from."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.config.rig import Rig
from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES, Cuboid
from pickcell.core.images import shrunk
from pickcell.core.record import Json
from pickcell.core.text import barcodes_cell, printable, size_cell

_VIEW_PX = 640
_CAPTION_PX = 48


def annotate(
    rig: Rig, images: Mapping[str, Image], record: Json, outlines: Mapping[str, list[Array]] | None = None
) -> PilImage.Image:
    """The views side by side with the outlines, the measured box and the barcodes, over a caption."""
    panels = [panel(rig, view, image, record, (outlines or {}).get(view, [])) for view, image in images.items()]
    height = max(one.height for one in panels)
    sheet = PilImage.new("RGB", (_VIEW_PX * len(panels), height + _CAPTION_PX), (28, 30, 34))
    for number, one in enumerate(panels):
        sheet.paste(one, (number * _VIEW_PX, 0))
    size = f"{size_cell(record['size_mm'])} mm" if record["size_mm"] else f"{record['status']}: {record['reason']}"
    facts = [size, barcodes_cell(record), record["goods"], f"{record.get('outcome', '')} {record.get('bin') or ''}"]
    caption = printable("     ".join(filter(None, facts)))
    ImageDraw.Draw(sheet).text((14, height + _CAPTION_PX / 2), caption, "white", ImageFont.load_default(28), "lm")
    return sheet


def panel(rig: Rig, view: str, image: Image, record: Json, outlines: Sequence[Array] = ()) -> PilImage.Image:
    small = PilImage.fromarray(shrunk(image, _VIEW_PX))
    draw, camera = ImageDraw.Draw(small), rig.cameras[view].resized(*small.size)
    for outline in outlines:
        corners = (outline * small.width / image.shape[1]).ravel().tolist()
        ImageDraw.Draw(small, "RGBA").polygon(corners, (255, 200, 0, 60), (255, 200, 0, 255))
    if record["size_mm"]:
        pose, sides = record["pose"], np.array(list(record["size_mm"].values())) / 1000
        box = Cuboid(pose["x_mm"] / 1000, pose["y_mm"] / 1000, math.radians(pose["yaw_deg"]), *sides)
        for face in (box.corners()[list(corners)] for corners in FACES.values()):
            if (face.mean(axis=0) - box.centre) @ (camera.position - face.mean(axis=0)) > 0:
                draw.line(camera.project(face[[0, 1, 2, 3, 0]]).ravel().tolist(), (0, 255, 110), 2)
    for code in record["barcodes"]:
        if code["view"] == view:
            polygon = np.array(code["polygon"] + code["polygon"][:1]) * small.width / rig.cameras[view].width
            draw.line(polygon.ravel().tolist(), (255, 60, 60) if code["text"] is None else (0, 170, 255), 3)
    draw.text((10, 6), view, "white", ImageFont.load_default(22), stroke_width=2, stroke_fill="black")
    return small
