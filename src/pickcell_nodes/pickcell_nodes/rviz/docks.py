"""Writes where RViz's panels are docked, in the format of Qt's `QMainWindow::saveState`."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

_VERSION_MARK, _DOCKS_MARK, _SEQUENCE_MARK, _WIDGET_MARK = 0xFF, 0xFD, 0xFC, 0xFB
_TOOL_BARS_MARK = 0xFC
_VERSION = 0
_TOP_AREA = 2
_NATURAL_SIZE = -1
_VERTICAL = 2
_VISIBLE = 1
_UNLIMITED_PX = 0xFFFFFF
_CORNER_OWNERS = (4, 4, 8, 8)
"""Qt's default: the top and the bottom area reach into the window's corners."""


@dataclass(frozen=True)
class Column:
    width_px: int
    heights_px: Mapping[str, int]
    """By each panel's name, from the top down."""


def window_state(left: Column, right: Column, centre_width_px: int) -> str:
    columns = (left, right)
    state = struct.pack(">iiBi", _VERSION_MARK, _VERSION, _DOCKS_MARK, len(columns))
    for area, column in enumerate(columns):
        state += _column(area, column)
    state += struct.pack(">ii", centre_width_px, sum(left.heights_px.values()))
    state += struct.pack(">4i", *_CORNER_OWNERS)
    state += _tool_bar("Tools")
    return state.hex()


def _column(area: int, column: Column) -> bytes:
    state = struct.pack(">iii", area, column.width_px, sum(column.heights_px.values()))
    state += struct.pack(">BBi", _SEQUENCE_MARK, _VERTICAL, len(column.heights_px))
    top_px = 0
    for name, height_px in column.heights_px.items():
        state += bytes([_WIDGET_MARK]) + _text(name)
        state += struct.pack(">Biiii", _VISIBLE, top_px, height_px, 0, _UNLIMITED_PX)
        top_px += height_px
    return state


def _tool_bar(name: str) -> bytes:
    """One row with one bar. Qt would leave a bar that is not named here lying on the menu."""
    row = struct.pack(">Biii", _TOOL_BARS_MARK, 1, _TOP_AREA, 1)
    return row + _text(name) + struct.pack(">Biiii", _VISIBLE, 0, _NATURAL_SIZE, 0, 0)


def _text(text: str) -> bytes:
    encoded = text.encode("utf-16-be")
    return struct.pack(">i", len(encoded)) + encoded
