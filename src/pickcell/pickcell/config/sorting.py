"""The sorting file: which tool takes which goods, which bin they go to, and how they are billed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pickcell.config.barcodes import BarcodeSettings
from pickcell.config.enrolled import goods_of, products_in
from pickcell.config.item_master import MasterSection
from pickcell.config.tools import Tool, read_tools, shipped_tools
from pickcell.config.yaml_files import Name, Section, one_of, read_yaml
from pickcell.core.barcode import Barcode
from pickcell.core.errors import ConfigError
from pickcell.core.goods import UNKNOWN, Goods
from pickcell.core.gs1 import gs1_fields
from pickcell.core.measurement import Measurement
from pickcell.routing.billing import Billing
from pickcell.routing.item_master.index import Entry, Master
from pickcell.routing.item_master.reader import Choices, read_master
from pickcell.routing.tool_choice import Choice, choose_tool


class Route(Section):
    bin: Name
    goods: Name | None = None
    barcode_prefix: str = Field(default="", min_length=1)
    barcode: Annotated[Literal["needed", "optional"], BeforeValidator(lambda text: str(text).lower())] = "needed"


class _SortingFile(Section):
    tools: dict[Name, Name] = Field(default_factory=dict)
    routes: list[Route] = Field(default_factory=list)
    barcodes: BarcodeSettings = BarcodeSettings()
    billing: Billing = Billing()
    catalogue: Path | None = None
    enrolled: Path | None = None
    item_master: MasterSection | None = None


@dataclass(frozen=True)
class Sorting:
    tools: dict[str, str] = field(default_factory=dict)
    """The site's own preferences, by goods."""
    routes: list[Route] = field(default_factory=list)
    barcodes: BarcodeSettings = field(default_factory=BarcodeSettings)
    billing: Billing = field(default_factory=Billing)
    catalogue: dict[str, Tool] = field(default_factory=shipped_tools)
    enrolled: Path | None = None
    master: Master = field(default_factory=Master)

    def goods(
        self,
        name: str,
        score: float,
        codes: Sequence[Barcode] = (),
        measurement: Measurement | None = None,
        at_hand: Collection[str] | None = None,
    ) -> Goods:
        """What the classifier says, overridden by the item master, and with one of the tools `at_hand` that fits."""
        entry, *others = sorted(self.master.matches(codes), key=lambda entry: entry.row) or [Entry()]
        if others:
            conflict = f"its barcodes match the rows {entry.row} and {others[0].row} of the item master"
            return Goods(UNKNOWN, 0, None, None, conflict)
        if entry.goods:
            name, score = entry.goods, 1
        usual = {goods: tool for tool, facts in self.catalogue.items() for goods in facts.goods} | self.tools
        labelled_g = _labelled_mass_g(codes)
        choice = Choice(None, f"{name} goods have no tool")
        if preferred := entry.tool or usual.get(name):
            why = f"row {entry.row} of the item master names it" if entry.tool else f"{name} goods prefer it"
            tools = self.catalogue if at_hand is None else at_hand
            # Where the two disagree, either may be right.
            load_g = max(filter(None, (entry.mass_g, labelled_g)), default=None)
            choice = choose_tool(self.catalogue, tools, preferred, why, measurement, load_g)
        grasp = self.catalogue[choice.tool].grasp if choice.tool else None
        mass_g = entry.mass_g or labelled_g
        source = "item_master" if entry.mass_g else "label" if labelled_g else None
        return Goods(name, score, choice.tool, grasp, choice.reason, mass_g, entry.bin, source)

    def bin_for(self, goods: str, barcode: str | None) -> str | None:
        """The bin of the first route that matches. Without a barcode, that is none if an earlier route might."""
        for route in self.routes:
            if route.goods in (None, goods):
                if barcode is None:
                    return route.bin if route.barcode == "optional" and not route.barcode_prefix else None
                if barcode.startswith(route.barcode_prefix):
                    return route.bin
        return None


def _labelled_mass_g(codes: Sequence[Barcode]) -> float | None:
    """The greatest weight in the GS1 codes, which is the gross one if they have it. Labels give 0 for unknown."""
    fields = [gs1_fields(code) or {} for code in codes]
    weights_kg = [float(one.get(name, 0)) for one in fields for name in ("gross_weight_kg", "net_weight_kg")]
    return round(1000 * max(weights_kg, default=0), 3) or None


def load_sorting(path: Path | None, bins: Collection[str] | None = None, *, with_master: bool = True) -> Sorting:
    """`bins` are those that the file and its item master may name. A process that settles no item needs no master."""
    if path is None:
        return Sorting()
    file = read_yaml(path, _SortingFile)
    catalogue = shipped_tools() | (read_tools(path.parent / file.catalogue) if file.catalogue else {})
    if (enrolled := file.enrolled and path.parent / file.enrolled) and not enrolled.is_dir():
        raise ConfigError(f"{path}: enrolled: there is no folder {enrolled}")
    goods = [name for tool in (*shipped_tools().values(), *catalogue.values()) for name in tool.goods]
    goods = sorted({*goods, *map(goods_of, products_in(enrolled) if enrolled else []), UNKNOWN})

    names: list[tuple[str, str, str, Collection[str]]] = [
        (f"tools.{name}", "goods", name, goods) for name in file.tools
    ]
    names += [(f"tools.{name}", "tool", tool, catalogue) for name, tool in file.tools.items()]
    names += [
        (f"routes.{number}.goods", "goods", route.goods, goods)
        for number, route in enumerate(file.routes, 1)
        if route.goods
    ]
    if bins is not None:
        names += [(f"routes.{number}.bin", "bin", route.bin, bins) for number, route in enumerate(file.routes, 1)]
    for key, kind, name, choices in names:
        try:
            one_of(kind, name, choices)
        except ValueError as error:
            raise ConfigError(f"{path}: {key}: {error}") from None
    master = Master()
    if file.item_master and with_master:
        allowed: Choices = {"class": goods, "tool": catalogue, "bin": bins}
        master = read_master(path.parent / file.item_master.file, file.item_master, allowed)
    return Sorting(file.tools, file.routes, file.barcodes, file.billing, catalogue, enrolled, master)
