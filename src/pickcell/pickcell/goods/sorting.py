"""The sorting file: which tool takes which goods, which bin they go to, and how they are billed."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from pickcell.barcodes.settings import BarcodeSettings
from pickcell.billing import Billing
from pickcell.goods.classifier import UNKNOWN
from pickcell.yaml_files import Name, Section, one_of, read_yaml


class _Tool(Section):
    grasp: Name
    goods: list[Name]


class _Catalogue(Section):
    tools: dict[Name, _Tool]


@cache
def _tools() -> dict[str, _Tool]:
    return read_yaml(Path(__file__).with_name("tools.yaml"), _Catalogue).tools


def _known_goods(name: str) -> str:
    return one_of("goods", name, [*(goods for tool in _tools().values() for goods in tool.goods), UNKNOWN])


ToolName = Annotated[Name, AfterValidator(lambda name: one_of("tool", name, _tools()))]
GoodsName = Annotated[Name, AfterValidator(_known_goods)]


@dataclass(frozen=True)
class Goods:
    name: str
    score: float
    tool: str | None
    grasp: str | None


class Route(Section):
    bin: Name
    goods: GoodsName | None = None
    barcode_prefix: str = Field(default="", min_length=1)


class Sorting(Section):
    tools: dict[GoodsName, ToolName] = Field(default_factory=dict)
    routes: list[Route] = Field(default_factory=list)
    barcodes: BarcodeSettings = BarcodeSettings()
    billing: Billing = Billing()

    def goods(self, name: str, score: float) -> Goods:
        shipped = {goods: tool for tool, facts in _tools().items() for goods in facts.goods}
        tool = (shipped | self.tools).get(name)
        return Goods(name, score, tool, _tools()[tool].grasp if tool else None)

    def bin_for(self, goods: str, barcode: str) -> str | None:
        """The bin of the first route that matches."""
        for route in self.routes:
            if route.goods in (None, goods) and barcode.startswith(route.barcode_prefix):
                return route.bin
        return None


def load_sorting(path: Path | None) -> Sorting:
    return read_yaml(path, Sorting) if path else Sorting()
