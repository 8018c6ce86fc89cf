"""Invented products of each class of goods, in shapes and with pictures like those of the real ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES, Cuboid
from pickcell_train.rendering.artwork import paint_faces, random_colour
from pickcell_train.rendering.raycast import Item
from pickcell_train.rendering.shapes import Bag, Bottle, Jug, Shape, Worn

Colour = tuple[int, ...]
_WHITE = (245, 245, 242)
_FACE_AXES = {"top": [0, 1], "-y": [0, 2], "+y": [0, 2], "-x": [1, 2], "+x": [1, 2]}


class _Pack:
    """Draws on one face, in shares of its sides. A product's colours and name are the same on every face."""

    def __init__(self, rng: np.random.Generator, words: tuple[str, ...]) -> None:
        self.rng = rng
        self.word = str(rng.choice(words))
        self.style = rng.random()
        self.strong = self.colour(0.55, 1)
        self.other = self.colour(0.4, 1)
        self.pale = self.colour(0.05, 0.3)

    def colour(self, min_saturation: float, max_saturation: float) -> Colour:
        is_pale = max_saturation < 0.5
        value = (0.85, 1.0) if is_pale else (0.45, 0.95)
        return tuple(random_colour(self.rng, (min_saturation, max_saturation), value).astype(int).tolist())

    def face(self, size: Array, paint: Callable[["_Pack", bool], None], *, top: bool) -> Image:
        self._size = np.maximum(size.round().astype(int), 4)
        image = PilImage.new("RGB", self._size.tolist(), _WHITE)
        self._draw = ImageDraw.Draw(image)
        paint(self, top)
        return np.array(image)

    def band(self, top: float, bottom: float, colour: Colour) -> None:
        self.polygon([(0, top), (1, top), (1, bottom), (0, bottom)], colour)

    def polygon(self, points: list[tuple[float, float]], colour: Colour) -> None:
        self._draw.polygon((points * self._size).ravel().tolist(), colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour, rim: Colour | None = None) -> None:
        radius = max(1, radius * self._size.min())
        self._draw.circle(((x, y) * self._size).tolist(), radius, colour, rim, max(1, round(radius / 9)))

    def star(self, x: float, y: float, radius: float, colour: Colour) -> None:
        centre = (x, y) * self._size
        radius = radius * self._size.min()
        for angle in np.pi / 3 * np.arange(3) + self.rng.random():
            reach = radius * np.array([np.cos(angle), np.sin(angle)])
            self._draw.line([*(centre - reach), *(centre + reach)], colour, max(1, round(radius / 5)))

    def name(self, y: float, colour: Colour, room: float = 1.1) -> None:
        """A line for each word. A bottle has less `room`, since only the middle of a face shows on it."""
        width, height = self._size
        lines = self.word.split()
        font_share = min(room * width / height / max(map(len, lines)), 0.32 / len(lines))
        self.text(0.5, y, "\n".join(lines), font_share, colour)

    def text(self, x: float, y: float, text: str, height_share: float, colour: Colour) -> None:
        font_px = max(4, round(height_share * self._size[1]))
        centre = ((x, y) * self._size).tolist()
        font = ImageFont.load_default(font_px)
        self._draw.text(centre, text, colour, font, "mm", spacing=0, align="center", stroke_width=font_px / 40)

    def spots(self, count: int, low: float = 0.1, high: float = 0.9) -> list[list[float]]:
        return self.rng.uniform((0.1, low), (0.9, high), (count, 2)).tolist()


def _toiletry(pack: _Pack, top: bool) -> None:
    pack.band(0, 1, pack.pale if pack.style < 0.6 else _WHITE)
    pack.band(0, 1 if top else 0.12 + 0.15 * pack.style, pack.other)
    if not top:
        pack.name(0.45, (60, 60, 70), room=0.85)
        pack.disc(0.5, 0.62, 0.14, pack.other)
        for y in (0.75, 0.79, 0.83):
            pack.polygon([(0.3, y), (0.7, y), (0.7, y + 0.012), (0.3, y + 0.012)], (120, 120, 125))


def _frozen(pack: _Pack, _: bool) -> None:
    pack.band(0, 1, (round(20 + 110 * pack.style), round(90 + 110 * pack.style), round(170 + 70 * pack.style)))
    for x, y in pack.spots(6, 0.6):
        pack.star(x, y, pack.rng.uniform(0.04, 0.1), _WHITE)
    pack.disc(0.5, 0.7, 0.26, _WHITE, pack.strong)
    for x, y in pack.spots(30):
        pack.disc(0.37 + x / 4, 0.51 + y / 2.7, 0.035, (90, 170, 60), rim=(50, 110, 40))
    pack.name(0.3, _WHITE)


def _stationery(pack: _Pack, _: bool) -> None:
    pack.band(0, 1, pack.strong if pack.style < 0.6 else pack.pale)
    pitch = 0.07 + 0.05 * pack.style
    for y in np.arange(0.08, 0.86, pitch):
        colour = pack.colour(0.7, 1)
        tip = 0.75 + 0.1 * pack.rng.random()
        low = y + 0.85 * pitch
        pack.polygon([(0.3, y), (tip, y), (tip, low), (0.3, low)], colour)
        pack.polygon([(tip, y), (tip + 0.1, (y + low) / 2), (tip, low)], (235, 200, 150))
    pack.name(0.5, (20, 20, 20))


def _drink(pack: _Pack, top: bool) -> None:
    liquids = ((45, 25, 15), (235, 150, 30), (175, 205, 220), (60, 130, 60), (150, 30, 45))
    pack.band(0, 1, liquids[int(pack.style * len(liquids))])
    if top:
        pack.disc(0.5, 0.5, 0.2, pack.other)
    else:
        pack.band(0, 0.07, pack.other)
        pack.band(0.42, 0.75, pack.strong)
        pack.name(0.58, _WHITE, room=0.85)


def _laundry(pack: _Pack, top: bool) -> None:
    pack.band(0, 1, pack.strong if pack.style < 0.75 else _WHITE)
    if top:
        pack.disc(0.5, 0.5, 0.34, pack.other)
        return
    pack.band(0, 0.14, pack.other)
    pack.disc(0.5, 0.62, 0.4, _WHITE, pack.other)
    for x, y in pack.spots(8, 0.35):
        pack.disc(x, y, pack.rng.uniform(0.03, 0.08), (215, 235, 250), (90, 150, 220))
    pack.name(0.6, (20, 40, 140))


def _paper(pack: _Pack, _: bool) -> None:
    count = 2 + int(3 * pack.style)
    pack.band(0.72, 1, pack.pale)
    for x in (np.arange(count) + 0.5) / count:
        pack.disc(x, 0.68, 0.2, _WHITE, (200, 200, 205))
        pack.disc(x, 0.68, 0.06, (165, 140, 110))
    pack.name(0.28, pack.strong)


def _clock(pack: _Pack, top: bool) -> None:
    pack.band(0, 1, pack.strong)
    if not top:
        return
    ink = (20, 20, 20)
    pack.disc(0.5, 0.5, 0.44, _WHITE)
    for hour in range(1, 13):
        angle = hour * np.pi / 6
        pack.text(0.5 + 0.35 * np.sin(angle), 0.5 - 0.35 * np.cos(angle), str(hour), 0.11, ink)
    for length, angle in zip((0.19, 0.29), pack.rng.uniform(0, 2 * np.pi, 2), strict=True):
        across, down = np.sin(angle), -np.cos(angle)
        tip = (0.5 + length * across, 0.5 + length * down)
        pack.polygon([(0.5 - 0.02 * down, 0.5 + 0.02 * across), tip, (0.5 + 0.02 * down, 0.5 - 0.02 * across)], ink)
    pack.disc(0.5, 0.5, 0.03, ink)


@dataclass(frozen=True)
class _Kind:
    least_mm: tuple[int, int, int]
    most_mm: tuple[int, int, int]
    mass_g: tuple[int, int]
    shape: Callable[[float], Shape | None]
    """From a random number between 0 and 1."""
    paint: Callable[[_Pack, bool], None] | None = None
    words: tuple[str, ...] = ()


KINDS = {
    "carton": _Kind((170, 120, 60), (340, 250, 220), (150, 2200), lambda _: None),
    "puffed_food": _Kind((180, 130, 50), (260, 190, 80), (16, 70), lambda share: Bag(3 + share)),
    "facial_toiletries": _Kind(
        (42, 42, 110),
        (56, 56, 170),
        (100, 150),
        lambda share: Bottle(2, 0.6 + 0.4 * share),
        _toiletry,
        ("FACE CREAM", "SKIN LOTION", "SUN CREAM", "FACE WASH"),
    ),
    "frozen": _Kind(
        (190, 120, 45),
        (260, 160, 70),
        (200, 1000),
        lambda share: Bag(3 + share),
        _frozen,
        ("FROZEN FOOD", "FROZEN PEAS", "FROZEN VEGETABLES"),
    ),
    "stationery": _Kind(
        (150, 70, 22), (200, 110, 34), (40, 100), lambda _: None, _stationery, ("CRAYONS", "12 Pencils", "Pastels")
    ),
    "drinks": _Kind(
        (60, 60, 180),
        (90, 90, 270),
        (450, 1500),
        lambda share: Bottle(2, 0.3 + 0.1 * share),
        _drink,
        ("COLA DRINK", "FRUIT JUICE", "SOFT DRINK", "ICED TEA"),
    ),
    "laundry": _Kind(
        (130, 80, 200),
        (180, 110, 270),
        (1100, 4200),
        lambda share: Jug(0.015 + 0.015 * share),
        _laundry,
        ("LAUNDRY LIQUID", "FABRIC SOFTENER", "LAUNDRY DETERGENT"),
    ),
    "paper_products": _Kind(
        (200, 110, 80),
        (300, 190, 130),
        (300, 400),
        lambda share: Worn(0.015 + 0.012 * share, np.zeros((3, 3))),
        _paper,
        ("TOILET PAPER", "PAPER TOWELS", "TOILET TISSUE"),
    ),
    "misc": _Kind((100, 100, 45), (120, 120, 60), (200, 450), lambda _: Bottle(2, 1), _clock, ("",)),
}


def random_product(rng: np.random.Generator, goods: str, px_per_mm: float = 0.8) -> tuple[Item, float]:
    """A product near the table's centre at any yaw, and its mass in kilograms."""
    kind = KINDS[goods]
    size_mm = rng.uniform(kind.least_mm, kind.most_mm)
    shape = kind.shape(rng.random())
    if isinstance(shape, Bottle):
        size_mm[1] = size_mm[0]
    x, y, yaw = rng.uniform((-0.05, -0.05, -np.pi), (0.05, 0.05, np.pi)).tolist()
    box = Cuboid(x, y, yaw, *(size_mm / 1000).tolist()).canonical()
    if kind.paint:
        pack = _Pack(rng, kind.words)
        size_px = 1000 * px_per_mm * box.size
        faces = {name: pack.face(size_px[_FACE_AXES[name]], kind.paint, top=name == "top") for name in FACES}
    else:
        faces = paint_faces(rng, goods, 1000 * box.size, px_per_mm)
    mass_kg = rng.uniform(*kind.mass_g) / 1000
    return Item(box, faces, goods, shape), mass_kg
