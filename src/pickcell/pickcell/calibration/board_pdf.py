"""Writes a calibration board to print."""

from pathlib import Path

from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.calibration.boards import Board

_SQUARE_PX = 180
_NOTE_FONT_PX = 20
_NOTE_ABOVE_BOTTOM_PX = 45
_MM_PER_INCH = 25.4


def save_board(board: Board, path: Path) -> None:
    """A PDF whose page is the board at true scale."""
    page = PilImage.fromarray(board.drawing(_SQUARE_PX))
    square_mm = 1000 * board.square_m
    options = f"--charuco {board.columns}x{board.rows} --square-mm {square_mm:g}"
    note = f"{options}  (if it is {board.columns * square_mm:g} mm across)"
    corner = (_SQUARE_PX / 2, page.height - _NOTE_ABOVE_BOTTOM_PX)
    ImageDraw.Draw(page).text(corner, note, fill=0, font=ImageFont.load_default(_NOTE_FONT_PX))
    dpi = _MM_PER_INCH * _SQUARE_PX / square_mm
    page.convert("1", dither=PilImage.Dither.NONE).save(path, "PDF", resolution=dpi)
