"""Chooses where an inspected item goes."""

from pickcell.config.barcodes import Selector
from pickcell.config.cell import Cell
from pickcell.config.sorting import Sorting
from pickcell.core.barcode import Barcode
from pickcell.core.codes import Cause, Outcome, OutcomeCode, SortResult
from pickcell.core.goods import UNKNOWN, Goods
from pickcell.core.gs1 import gs1_fields
from pickcell.core.inspection import Inspection


def route(cell: Cell, item: Inspection) -> SortResult:
    """What cannot be lifted safely is left, and what is in doubt is rejected."""
    if item.refusal or not item.measurement or not item.goods:
        return _left(OutcomeCode.NO_RESULT, item.refusal.reason if item.refusal else "the inspection is incomplete")
    goods = item.goods
    if not goods.tool:
        return _left(OutcomeCode.NO_TOOL, str(goods.tool_reason))

    chosen = goods.bin or _routed_bin(cell.sorting, goods, item.barcodes)
    if chosen == cell.reject_bin:
        chosen = Cause(OutcomeCode.ROUTED_TO_REJECT, "its route leads to the reject bin")
    if isinstance(chosen, Cause):
        return SortResult(Outcome.REJECTED, cell.reject_bin, chosen)
    return SortResult(Outcome.PLACED, chosen)


def bin_for(sorting: Sorting, goods: str, barcode: str | None) -> str | None:
    """The bin of the first route that matches. Without a barcode, that is none if an earlier route might."""
    for rule in sorting.routes:
        if rule.goods not in (None, goods):
            continue
        if barcode is None:
            return rule.bin if rule.barcode == "optional" and not rule.barcode_prefix else None
        if barcode.startswith(rule.barcode_prefix):
            return rule.bin
    return None


def _left(code: OutcomeCode, text: str) -> SortResult:
    return SortResult(Outcome.LEFT, cause=Cause(code, text))


def _routed_bin(sorting: Sorting, goods: Goods, codes: list[Barcode]) -> str | Cause:
    """The one bin to which the routes lead, or why there is none."""
    texts = sorting.barcodes.routing(codes)
    routed = [bin_for(sorting, goods.name, text) for text in texts] or [bin_for(sorting, goods.name, None)]
    bins = {name for name in routed if name}
    if not bins and goods.name == UNKNOWN and any(rule.goods for rule in sorting.routes):
        return Cause(OutcomeCode.UNKNOWN_GOODS, "the goods are unknown")
    if not bins and texts:
        return Cause(OutcomeCode.NO_ROUTE, "no route matches")
    if not bins:
        any_read = any(code.text for code in codes)
        return Cause(OutcomeCode.NO_BARCODE, "no barcode is one to route by" if any_read else "no barcode was read")
    if len(bins) > 1:
        return Cause(OutcomeCode.BARCODES_DISAGREE, "the barcodes lead to different bins")
    if _unread_may_route(sorting, goods.name, codes):
        return Cause(OutcomeCode.BARCODE_UNREAD, "a barcode that may decide its bin was not read")
    return bins.pop()


def _unread_may_route(sorting: Sorting, goods: str, codes: list[Barcode]) -> bool:
    """Whether an unread code may be the routing label, and its text could lead to another bin."""
    read = [code for code in codes if code.text is not None]
    if len(read) == len(codes):
        return False
    prefixes = [rule.barcode_prefix for rule in sorting.routes if rule.goods in (None, goods)]
    if len({bin_for(sorting, goods, prefix) for prefix in prefixes}) < 2:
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
