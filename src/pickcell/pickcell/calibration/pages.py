"""What people look at: the board to print, and the report of a calibration."""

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

_SQUARE_PX = 180
_PICTURE_PX = 1000
_MAGNIFIED = 20


def save_board(board: Board, path: Path) -> None:
    """A PDF whose page is the board at true scale."""
    page, mm = PilImage.fromarray(board.drawing(_SQUARE_PX)), 1000 * board.square_m
    note = f"--charuco {board.columns}x{board.rows} --square-mm {mm:g}  (if it is {board.columns * mm:g} mm across)"
    ImageDraw.Draw(page).text((_SQUARE_PX / 2, page.height - 45), note, 0, ImageFont.load_default(20))
    page.convert("1", dither=PilImage.Dither.NONE).save(path, "PDF", resolution=25.4 * _SQUARE_PX / mm)


def save_report(calibration: Calibration, board: Board, thickness_m: float, folder: Path) -> None:
    """Writes `report.html`, and a picture for each camera."""
    corners = np.column_stack([board.size / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)], np.full(4, thickness_m)])
    parts = [
        "<!doctype html><meta charset=utf-8><title>Calibration</title><body style='font-family: sans-serif'>",
        f"<h1>Calibration</h1><p>The table frame lies under the middle of the board in {escape(calibration.origin)}. ",
        "The yellow grid has squares of 100 mm, and must lie on the table. Each green dot is a corner that was seen, ",
        f"and its red line is the error, {_MAGNIFIED} times enlarged.<p>That board's outer corners, in mm: ",
        "; ".join(f"{name} {(1000 * point).round(1).tolist()}" for name, point in zip("ABCD", corners, strict=True)),
    ]
    for lens in calibration.lenses:
        summary, view = lens.summary(), lens.photos.view
        picture = PilImage.fromarray(shrunk(calibration.backdrops[view], _PICTURE_PX))
        _draw(picture, lens, corners)
        picture.save(folder / f"{view}_report.jpg", quality=90)
        facts = ", ".join(
            f"{key} {value}" for key, value in summary.items() if key not in ("camera", "advice", "per_photo")
        )
        advice = "".join(f"<li>{escape(line)}" for line in summary["advice"] + lens.photos.unreadable)
        parts.append(f"<h2>{view}</h2><p>{facts}<ul>{advice}</ul><img src={view}_report.jpg alt='The {view} view'>")
        parts.append("<table><tr><th>photo<th>error_px<th>left_out")
        for row in summary["per_photo"]:
            parts.append("<tr>" + "".join(f"<td>{escape(str(cell or ''))}" for cell in row.values()))
        parts.append("</table>")
    (folder / "report.html").write_text("\n".join(parts), "utf-8", "replace")


def _draw(picture: PilImage.Image, lens: Lens, corners: Array) -> None:
    draw, camera = ImageDraw.Draw(picture), lens.camera.resized(*picture.size)
    zoom, along = picture.width / lens.camera.width, np.linspace(-0.4, 0.4, 33)
    for offset in along[::4]:
        for order in ([0, 1, 2], [1, 0, 2]):
            line = np.column_stack([along, np.full_like(along, offset), 0 * along])[:, order]
            draw.line(camera.project(line[camera.sees(line)]).ravel().tolist(), "yellow")
    for seen in lens.used:
        for pixel, miss in zip(zoom * seen.corners.pixels, zoom * lens.solution.misses(seen), strict=True):
            draw.line([*pixel, *(pixel + _MAGNIFIED * miss)], "red")
            draw.circle(pixel.tolist(), 1, "lime")
    font = ImageFont.load_default(24)
    for name, point in zip("ABCDxy", [*corners, (0.1, 0, 0), (0, 0.1, 0)], strict=True):
        pixel = camera.project(np.array(point)).tolist()
        draw.text(pixel, name, "white", font, "mm", stroke_width=2, stroke_fill="black")
