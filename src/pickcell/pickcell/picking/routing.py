"""Chooses what to do with an inspected item."""

from dataclasses import dataclass
from enum import StrEnum, auto

from pickcell.goods.classifier import UNKNOWN
from pickcell.picking.cell import Cell
from pickcell.records import Inspection, Json


class Outcome(StrEnum):
    PLACED = auto()
    REJECTED = auto()
    LEFT = auto()
    FAULT = auto()


@dataclass(frozen=True)
class Fate:
    outcome: Outcome
    bin: str | None = None
    reason: str | None = None
    missed: bool = False
    """The tool did not get hold of the item, which may have moved."""

    def fields(self) -> Json:
        return {"outcome": self.outcome, "bin": self.bin, "outcome_reason": self.reason}


def route(cell: Cell, item: Inspection) -> Fate:
    """The fate that the item should have. What cannot be lifted safely is left; what is in doubt is rejected."""
    if item.refusal or not item.measurement or not item.goods:
        return Fate(Outcome.LEFT, reason=item.refusal.reason if item.refusal else "the inspection is incomplete")
    goods = item.goods
    if not goods.tool:
        return Fate(Outcome.LEFT, reason=goods.tool_reason)
    if cell.robot.tool and goods.tool != cell.robot.tool:
        return Fate(Outcome.LEFT, reason=f"{goods.name} goods need {goods.tool}, but the arm carries {cell.robot.tool}")
    if cell.robot.tool and item.measurement.irregular:
        return Fate(Outcome.LEFT, reason="the item is no box, and a fixed tool needs a flat top")

    texts = cell.sorting.barcodes.routing(item.barcodes)
    routed = [cell.sorting.bin_for(goods.name, text) for text in texts] or [cell.sorting.bin_for(goods.name, None)]
    bins = {goods.bin} if goods.bin else set(filter(None, routed))
    if goods.name == UNKNOWN and not goods.bin:
        doubt = "the goods are unknown"
    elif not texts and not bins:
        doubt = "no barcode is one to route by" if any(code.text for code in item.barcodes) else "no barcode was read"
    elif len(bins) != 1:
        doubt = "the barcodes lead to different bins" if bins else "no route matches"
    elif (name := bins.pop()) == cell.reject_bin:
        doubt = "its route leads to the reject bin"
    else:
        return Fate(Outcome.PLACED, name)
    return Fate(Outcome.REJECTED, cell.reject_bin, doubt)
