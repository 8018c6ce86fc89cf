"""The item in the 3D view: its measured box and its label."""

import numpy as np

from pickcell.config.cell import Cell
from pickcell.core.block import Block
from pickcell.core.record import Record
from pickcell.core.text import barcodes_text, size_text
from pickcell_nodes.rviz.markers import Colour, Shape, box, edges, label, lines

_OPACITY = 0.75
_TEXT_M = 0.06
_LABEL_ASIDE_M = 0.6
"""From the item's middle, and away from the bins, so that the arm does not hide the label."""
_LABEL_ABOVE_M = 0.35
_POINTER_SHORT_M = 0.17
"""The line to the label ends this far below the label's middle."""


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


def item_shapes(cell: Cell, block: Block, rows: list[str], colour: Colour) -> dict[str, list[Shape]]:
    bins_middle = np.mean([bin.block.centre for bin in cell.bins.values()], axis=0)
    away = np.arctan2(-bins_middle[1], -bins_middle[0])
    top = np.array([*block.centre[:2], block.top])
    centre = top + np.array([_LABEL_ASIDE_M * np.cos(away), _LABEL_ASIDE_M * np.sin(away), _LABEL_ABOVE_M])
    pointer = lines(np.array([top, centre - (0, 0, _POINTER_SHORT_M)]), colour)
    return {
        "item": [box(block, (*colour, _OPACITY)), edges(block, colour)],
        "label": [label(rows, centre, _TEXT_M), pointer],
    }
