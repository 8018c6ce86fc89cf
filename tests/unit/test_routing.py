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
