"""Writes the HTML report of a calibration."""

from html import escape
from pathlib import Path

import numpy as np
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.calibration.boards import Board
from pickcell.calibration.lens import Lens
from pickcell.calibration.rig import Calibration
from pickcell.core.arrays import Array
from pickcell.core.images import shrunk

_PICTURE_PX = 1000
_JPEG_QUALITY = 90
_FONT_PX = 24
_RESIDUAL_MAGNIFICATION = 20
_GRID_HALF_SIDE_M = 0.4
_GRID_LINES = 9
"""Each way. The report's text says that they are 100 mm apart."""
_SEGMENTS_PER_SQUARE = 4
_AXIS_LABEL_M = 0.1


def save_report(calibration: Calibration, board: Board, thickness_m: float, folder: Path) -> None:
    """Writes `report.html`, and a picture for each camera."""
    corners_xy = board.size / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    corners = np.column_stack([corners_xy, np.full(4, thickness_m)])
    parts = [
        "<!doctype html><meta charset=utf-8><title>Calibration</title><body style='font-family: sans-serif'>",
        f"<h1>Calibration</h1><p>The table frame lies under the middle of the board in {escape(calibration.origin)}. ",
        "The yellow grid has squares of 100 mm, and must lie on the table. Each green dot is a corner that was seen, ",
        f"and its red line is the error, {_RESIDUAL_MAGNIFICATION} times enlarged."
        "<p>That board's outer corners, in mm: ",
        "; ".join(f"{name} {(1000 * point).round(1).tolist()}" for name, point in zip("ABCD", corners, strict=True)),
    ]
    for lens in calibration.lenses:
        view = lens.photos.view
        picture = PilImage.fromarray(shrunk(calibration.backdrops[view], _PICTURE_PX))
        _draw_overlay(picture, lens, corners)
        picture.save(folder / f"{view}_report.jpg", quality=_JPEG_QUALITY)
        parts += _camera_section(lens)
    (folder / "report.html").write_text("\n".join(parts), "utf-8", "replace")


def _camera_section(lens: Lens) -> list[str]:
    view = lens.photos.view
    summary = lens.summary()
    facts = ", ".join(
        f"{key} {value}" for key, value in summary.items() if key not in ("camera", "advice", "per_photo")
    )
    advice = "".join(f"<li>{escape(line)}" for line in summary["advice"] + lens.photos.unreadable)
    parts = [
        f"<h2>{view}</h2><p>{facts}<ul>{advice}</ul><img src={view}_report.jpg alt='The {view} view'>",
        "<table><tr><th>photo<th>error_px<th>left_out",
    ]
    for row in summary["per_photo"]:
        parts.append("<tr>" + "".join(f"<td>{escape(str(cell or ''))}" for cell in row.values()))
    parts.append("</table>")
    return parts


def _draw_overlay(picture: PilImage.Image, lens: Lens, corners: Array) -> None:
    """Draws the table's grid, each corner with its residual, and the names of the board's corners and the axes."""
    draw = ImageDraw.Draw(picture)
    camera = lens.camera.resized(*picture.size)
    for line in _grid_lines():
        visible = line[camera.sees(line)]
        draw.line(camera.project(visible).ravel().tolist(), "yellow")

    zoom = picture.width / lens.camera.width
    for seen in lens.used:
        for pixel, residual in zip(zoom * seen.corners.pixels, zoom * lens.solution.residuals(seen), strict=True):
            draw.line([*pixel, *(pixel + _RESIDUAL_MAGNIFICATION * residual)], "red")
            draw.circle(pixel.tolist(), 1, "lime")

    font = ImageFont.load_default(_FONT_PX)
    for name, point in zip("ABCDxy", [*corners, (_AXIS_LABEL_M, 0, 0), (0, _AXIS_LABEL_M, 0)], strict=True):
        pixel = camera.project(np.array(point)).tolist()
        draw.text(pixel, name, "white", font, "mm", stroke_width=2, stroke_fill="black")


def _grid_lines() -> list[Array]:
    """Polylines on the table, along x and along y."""
    along = np.linspace(-_GRID_HALF_SIDE_M, _GRID_HALF_SIDE_M, (_GRID_LINES - 1) * _SEGMENTS_PER_SQUARE + 1)
    z = np.zeros_like(along)
    lines = []
    for offset in along[::_SEGMENTS_PER_SQUARE]:
        across = np.full_like(along, offset)
        lines.append(np.column_stack([along, across, z]))
        lines.append(np.column_stack([across, along, z]))
    return lines
