"""Chooses what to do with an inspected item."""

from dataclasses import dataclass

from pickcell.config.barcodes import Selector
from pickcell.config.cell import Cell
from pickcell.config.sorting import Sorting
from pickcell.core.barcode import Barcode
from pickcell.core.codes import Outcome
from pickcell.core.goods import UNKNOWN
from pickcell.core.gs1 import gs1_fields
from pickcell.core.record import Inspection, Json


@dataclass(frozen=True)
class SortResult:
    outcome: Outcome
    bin: str | None = None
    reason: str | None = None
    missed: bool = False
    """The tool did not get hold of the item, which may have moved."""

    def fields(self) -> Json:
        return {"outcome": self.outcome, "bin": self.bin, "outcome_reason": self.reason}


def route(cell: Cell, item: Inspection) -> SortResult:
    """The fate that the item should have. What cannot be lifted safely is left; what is in doubt is rejected."""
    if item.refusal or not item.measurement or not item.goods:
        return SortResult(Outcome.LEFT, reason=item.refusal.reason if item.refusal else "the inspection is incomplete")
    goods = item.goods
    if not goods.tool:
        return SortResult(Outcome.LEFT, reason=goods.tool_reason)
    if cell.robot.tool and goods.tool != cell.robot.tool:
        return SortResult(
            Outcome.LEFT, reason=f"{goods.name} goods need {goods.tool}, but the arm carries {cell.robot.tool}"
        )
    if cell.robot.tool and item.measurement.irregular:
        return SortResult(Outcome.LEFT, reason="the item is no box, and a fixed tool needs a flat top")

    texts = cell.sorting.barcodes.routing(item.barcodes)
    routed = [cell.sorting.bin_for(goods.name, text) for text in texts] or [cell.sorting.bin_for(goods.name, None)]
    bins = {goods.bin} if goods.bin else set(filter(None, routed))
    if goods.name == UNKNOWN and not goods.bin:
        doubt = "the goods are unknown"
    elif not texts and not bins:
        doubt = "no barcode is one to route by" if any(code.text for code in item.barcodes) else "no barcode was read"
    elif len(bins) != 1:
        doubt = "the barcodes lead to different bins" if bins else "no route matches"
    elif not goods.bin and _unread_may_route(cell.sorting, goods.name, item.barcodes):
        doubt = "a barcode that may decide its bin was not read"
    elif (name := bins.pop()) == cell.reject_bin:
        doubt = "its route leads to the reject bin"
    else:
        return SortResult(Outcome.PLACED, name)
    return SortResult(Outcome.REJECTED, cell.reject_bin, doubt)


def _unread_may_route(sorting: Sorting, goods: str, codes: list[Barcode]) -> bool:
    """Whether an unread code may be the routing label, and its text could lead to another bin."""
    read = [code for code in codes if code.text is not None]
    if len(read) == len(codes):
        return False
    prefixes = [route.barcode_prefix for route in sorting.routes if route.goods in (None, goods)]
    if len({sorting.bin_for(goods, prefix) for prefix in prefixes}) < 2:
        return False
    first_choice = sorting.barcodes.route_by[0]
    if first_choice != Selector():
        return not any(map(first_choice.matches, read))
    # Where the site names no routing label, it is a code that a route asks for and that is no product code.
    labels = [str(code.text) for code in read if not _is_product_code(code)]
    return not any(text.startswith(prefix) for text in labels for prefix in prefixes if prefix)


def _is_product_code(code: Barcode) -> bool:
    fields = gs1_fields(code) or {}
    return "gtin" in fields and "sscc" not in fields
