from dataclasses import replace

import numpy as np
import pytest

from pickcell.config.sorting import load_sorting
from pickcell.core.barcode import Barcode
from pickcell.routing.rules import route

CODES = {
    "label": ("PK1000", "Code128"),
    "other": ("ORDER7", "Code128"),
    "product": ("4006381333931", "EAN13"),
    "unread": (None, None),
}
NORTH = "{barcode_prefix: PK1, bin: north}"
ELSE_SOUTH = f"routes: [{NORTH}, {{bin: south}}]"


@pytest.mark.parametrize(
    ("sorting", "codes", "bin"),
    [
        (ELSE_SOUTH, "product", "south"),
        (ELSE_SOUTH, "product unread", "reject"),
        (ELSE_SOUTH, "other unread", "reject"),
        (ELSE_SOUTH, "label unread", "north"),
        (f"routes: [{NORTH}, {{barcode_prefix: 400, bin: south}}]", "product unread", "reject"),
        (f"routes: [{NORTH}, {{barcode: optional, bin: south}}]", "unread", "reject"),
        (ELSE_SOUTH + "\nbarcodes: {route_by: [{prefix: PK}, {gs1: gtin}]}", "product unread", "reject"),
        (ELSE_SOUTH + "\nbarcodes: {route_by: [{prefix: PK}, {gs1: gtin}]}", "label product unread", "north"),
        (ELSE_SOUTH + "\nbarcodes: {route_by: [{gs1: gtin}]}", "product unread", "south"),
        (f"routes: [{{goods: carton, bin: south}}, {NORTH}]", "product unread", "south"),
        ("routes: [{goods: drinks, barcode_prefix: PK1, bin: north}, {bin: south}]", "product unread", "south"),
        ("routes: [{barcode: optional, bin: south}]", "unread", "south"),
    ],
)
def test_an_unread_code_rejects_the_item_only_if_it_may_decide_the_bin(cell, inspected, tmp_path, sorting, codes, bin):
    (tmp_path / "sorting.yaml").write_text(sorting)
    site = cell.model_copy(update={"sorting": load_sorting(tmp_path / "sorting.yaml")})
    item = replace(inspected(), barcodes=[Barcode(*CODES[name], np.zeros((4, 2))) for name in codes.split()])
    assert route(site, item).bin == bin


@pytest.mark.parametrize(
    ("routes", "goods", "texts", "bin", "code"),
    [
        (NORTH, "unknown", ["PK1"], "north", None),
        (NORTH, "stationery", ["PK1"], "north", None),
        (NORTH, "unknown", ["PK2"], "reject", "no_route"),
        (NORTH, "unknown", [], "reject", "no_barcode"),
        (f"{{goods: drinks, bin: south}}, {NORTH}", "unknown", ["PK1"], "north", None),
        ("{goods: carton, barcode_prefix: PK1, bin: north}", "unknown", ["PK1"], "reject", "unknown_goods"),
        (f"{{goods: unknown, bin: reject}}, {NORTH}", "unknown", ["PK1"], "reject", "routed_to_reject"),
    ],
)
def test_only_a_route_that_asks_for_goods_needs_them(cell, inspected, tmp_path, routes, goods, texts, bin, code):
    (tmp_path / "sorting.yaml").write_text(f"routes: [{routes}]")
    site = cell.model_copy(update={"sorting": load_sorting(tmp_path / "sorting.yaml")})
    result = route(site, inspected(goods, texts))
    assert (result.bin, result.cause and result.cause.code) == (bin, code)
