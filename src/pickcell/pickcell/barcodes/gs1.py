"""The GS1 fields in a barcode's text."""

from pickcell.barcodes.decode import RETAIL, Barcode

_KG_PER_LB = 0.45359237
_NET_WEIGHTS = {"310": 1.0, "320": _KG_PER_LB}
_GROSS_WEIGHTS = {"330": 1.0, "340": _KG_PER_LB}


def gs1_fields(code: Barcode) -> dict[str, str | float] | None:
    """None for a code that holds none, or breaks GS1's rules. A field with a wrong check digit is left out."""
    numbered = code.format in RETAIL or (code.format == "ITF" and len(code.text or "") == 14)
    if code.text is None or not (code.gs1 or numbered):
        return None
    # biip reads its tables as it is imported, which most commands need not wait for.
    from biip import ParseError
    from biip.gs1_messages import GS1Message
    from biip.gtin import Gtin
    from biip.upc import Upc

    try:
        if numbered:
            return {"gtin": (Upc if code.format == "UPCE" else Gtin).parse(code.text).as_gtin_14()}
        elements = GS1Message.parse(code.text).element_strings
    except ParseError:
        return None
    fields: dict[str, str | float] = {}
    for element in elements:
        identifier = element.ai.ai
        if identifier == "00" and element.sscc:
            fields["sscc"] = element.value
        elif identifier in ("01", "02") and element.gtin:
            fields["gtin" if identifier == "01" else "content_gtin"] = element.value
        elif identifier in ("10", "21"):
            fields["batch" if identifier == "10" else "serial"] = element.value
        elif identifier in ("15", "17") and element.date:
            fields["expiry" if identifier == "17" else "best_before"] = element.date.isoformat()
        for name, units in (("net_weight_kg", _NET_WEIGHTS), ("gross_weight_kg", _GROSS_WEIGHTS)):
            if identifier[:3] in units and element.decimal is not None:
                fields[name] = round(float(element.decimal) * units[identifier[:3]], 6)
    return fields
