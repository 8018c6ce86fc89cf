"""The `barcodes` section of the sorting file."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pickcell.barcodes.decode import LINEAR, MATRIX, Barcode
from pickcell.barcodes.gs1 import gs1_fields
from pickcell.yaml_files import Section, one_of

Reader = Annotated[Literal["zxing", "zbar", "network"], BeforeValidator(lambda name: str(name).lower())]
USUAL_READERS: tuple[Reader, ...] = ("zxing", "network")
_FORMATS = {name.lower(): name for name in LINEAR + MATRIX}


def _format(typed: object) -> str:
    """`EAN-13` and `Code 128` are spelt in many ways."""
    return _FORMATS[one_of("format", "".join(filter(str.isalnum, str(typed).lower())), _FORMATS)]


class Selector(Section):
    format: Annotated[str, BeforeValidator(_format)] | None = None
    prefix: str = Field(default="", min_length=1)
    gs1: Annotated[Literal["gtin", "sscc"], BeforeValidator(lambda name: str(name).lower())] | None = None

    def matches(self, code: Barcode) -> bool:
        has_field = self.gs1 is None or self.gs1 in (gs1_fields(code) or {})
        return self.format in (None, code.format) and str(code.text).startswith(self.prefix) and has_field


class BarcodeSettings(Section):
    readers: tuple[Reader, ...] = Field(default=USUAL_READERS, min_length=1)
    route_by: list[Selector] = Field(default=[Selector()], min_length=1)

    def routing(self, codes: Sequence[Barcode]) -> list[str]:
        """The texts of the codes that the first selector to match any matches."""
        read = [code for code in codes if code.text is not None]
        chosen = ([str(code.text) for code in read if selector.matches(code)] for selector in self.route_by)
        return next(filter(None, chosen), [])
