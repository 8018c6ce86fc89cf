"""The cell's state as a picture. Unlike a text in the 3D view, it can be read from any viewpoint."""

from collections.abc import Iterator

from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.control.status import Mode
from pickcell.core.record import Json, Record
from pickcell.core.text import in_ascii, shortened
from pickcell.perception.annotate import BACKGROUND
from pickcell_nodes.rviz.item import item_rows

CARD_PX = (380, 500)
_BANNER_PX = 52
_BANNER_TEXT_PX = 30
_TEXT_PX = 17
_LINE_PX = 22
_MARGIN_PX = 10
_LONGEST_FACT = 60
"""In characters, so that a long barcode does not push the outcome off the card."""
_GREEN, _BLUE, _AMBER, _RED = "#1e8449", "#1f62b8", "#a86a00", "#c0281e"
_BANNERS: dict[str, str] = {Mode.READY: _GREEN, Mode.SORTING: _BLUE, Mode.PAUSED: _AMBER, Mode.RESETTING: _AMBER}
_PLAIN, _FAINT, _WARNING = "#ffffff", "#aab0ba", "#ffb84d"


def paragraphs(state: Json, last: Record | None) -> list[tuple[str, str]]:
    """Each with its colour, the most urgent first. `state` is what the operator page shows."""
    shown = [(state["reason"], _WARNING), (state["advice"], _PLAIN)]
    shown += [(problem, _WARNING) for problem in state["problems"]]
    shown.append((f"Tool: {state['tool'] or 'none'}", _FAINT))
    if last:
        shown.append(("Last item:", _FAINT))
        shown += [(shortened(row, _LONGEST_FACT), _PLAIN) for row in item_rows(last)]
        if last.outcome_reason:
            shown.append((f"{last.outcome}: {last.outcome_reason}", _WARNING))
    return [(in_ascii(text), colour) for text, colour in shown if text]


def state_card(state: Json, last: Record | None) -> PilImage.Image:
    width, _ = CARD_PX
    card = PilImage.new("RGB", CARD_PX, BACKGROUND)
    draw = ImageDraw.Draw(card)
    draw.rectangle((0, 0, width, _BANNER_PX), _BANNERS.get(state["mode"], _RED))
    banner_font = ImageFont.load_default(_BANNER_TEXT_PX)
    draw.text((width / 2, _BANNER_PX / 2), state["mode"].upper(), _PLAIN, banner_font, anchor="mm")
    font = ImageFont.load_default(_TEXT_PX)
    y = _BANNER_PX
    for text, colour in paragraphs(state, last):
        if colour != _PLAIN:
            y += _MARGIN_PX
        for line in _wrapped(text, font, width - 2 * _MARGIN_PX):
            draw.text((_MARGIN_PX, y), line, colour, font)
            y += _LINE_PX
    return card


def _wrapped(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width_px: int) -> Iterator[str]:
    """A line ends at its last space, or where it is full if it has none."""
    line = ""
    for letter in text:
        line += letter
        if font.getlength(line) > width_px:
            full, space, rest = line.rpartition(" ")
            yield full if space else line[:-1]
            line = rest if space else letter
    yield line
