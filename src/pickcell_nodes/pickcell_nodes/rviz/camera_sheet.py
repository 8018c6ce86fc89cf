"""All cameras' pictures as one, so that RViz shows them in the rig's order and as large as they fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.config.rig import Rig
from pickcell.perception.annotate import BACKGROUND, draw_name

_HIGHEST_PX = 866
"""What a dock has of the window's height."""
_WIDEST_PX = 620
"""Leaves the 3D view the largest part of the window."""
_WIDEST_TILE_PX = 480
_GAP_PX = 4
_TEXT_PX = 17


@dataclass(frozen=True)
class Grid:
    columns: int
    rows: int
    tile_px: tuple[int, int]

    @classmethod
    def of(cls, rig: Rig) -> "Grid":
        """The one with the largest pictures."""
        count = len(rig.cameras)
        aspect = sum(camera.width / camera.height for camera in rig.cameras.values()) / count
        grids = []
        for columns in range(1, count + 1):
            rows = math.ceil(count / columns)
            width = min(_WIDEST_TILE_PX, _WIDEST_PX // columns - _GAP_PX, (_HIGHEST_PX // rows - _GAP_PX) * aspect)
            grids.append(cls(columns, rows, (int(width), int(width / aspect))))
        return max(grids, key=lambda grid: grid.tile_px)

    @property
    def size_px(self) -> tuple[int, int]:
        width, height = self.tile_px
        return self.columns * (width + _GAP_PX) - _GAP_PX, self.rows * (height + _GAP_PX) - _GAP_PX

    def corner_px(self, number: int) -> tuple[int, int]:
        row, column = divmod(number, self.columns)
        width, height = self.tile_px
        return column * (width + _GAP_PX), row * (height + _GAP_PX)


def camera_sheet(rig: Rig, pictures: Mapping[str, PilImage.Image | None]) -> PilImage.Image:
    """The pictures must fit the grid's tiles."""
    grid = Grid.of(rig)
    sheet = PilImage.new("RGB", grid.size_px)
    for number, name in enumerate(rig.cameras):
        sheet.paste(pictures.get(name) or _blank(name, grid.tile_px), grid.corner_px(number))
    return sheet


def _blank(name: str, size_px: tuple[int, int]) -> PilImage.Image:
    tile = PilImage.new("RGB", size_px, BACKGROUND)
    middle = (tile.width / 2, tile.height / 2)
    ImageDraw.Draw(tile).text(middle, "no capture", "grey", ImageFont.load_default(_TEXT_PX), anchor="mm")
    draw_name(tile, name)
    return tile
