"""The item in the 3D view: its measured box and its label."""

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.block import Block
from pickcell.core.record import Record
from pickcell.core.text import barcodes_text, size_text
from pickcell_nodes.rviz.markers import Colour, Shape, box, edges, label, lines

_OPACITY = 0.75
_TEXT_M = 0.06
_LABEL_ASIDE_M = 0.95
"""From the item's middle, and away from the bins, so that the arm does not hide the label."""
_LABEL_HEIGHT_M = 0.15
_POINTER_SHORT_M = 0.3
"""The line to the label ends this far from the label's middle."""


def item_rows(record: Record) -> list[str]:
    """What is known of the item, a fact a row."""
    rows = [record.id]
    if record.size_mm:
        rows.append(f"{size_text(record.size_mm)} mm")
        rows.append(barcodes_text(record.barcodes) or "no barcode")
    rows.append(record.goods or "")
    if record.bin:
        rows.append(f"bin: {record.bin}")
    return [row for row in rows if row.strip()]


def item_box(block: Block, colour: Colour) -> list[Shape]:
    return [box(block, (*colour, _OPACITY)), edges(block, colour)]


def item_label(cell: Cell, block: Block, rows: list[str], colour: Colour) -> tuple[Shape, Shape]:
    """The text beside the item, and a line that points from it to the item."""
    bins_middle = np.mean([bin.block.centre for bin in cell.bins.values()], axis=0)
    away = np.arctan2(-bins_middle[1], -bins_middle[0])
    aside = np.array([np.cos(away), np.sin(away), 0])
    top = np.array([*block.centre[:2], block.top])
    centre = np.array([*block.centre[:2], _LABEL_HEIGHT_M]) + _LABEL_ASIDE_M * aside
    pointer = lines(np.array([top, centre - _POINTER_SHORT_M * aside]), colour)
    return label(rows, centre, _TEXT_M), pointer
