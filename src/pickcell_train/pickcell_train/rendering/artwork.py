"""What is printed on a parcel: board, tape, text, pictures and the shipping label."""

import colorsys
from functools import cache

import cv2
import numpy as np
import zxingcpp
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.core.arrays import Array, Image
from pickcell.core.cuboid import FACES

_CARTON_WORDS = ("FRAGILE", "HANDLE WITH CARE", "12 PCS", "NET 4 KG", "DO NOT STACK", "RECYCLE", "No. 5081", "EXPORT")
_SNACK_WORDS = ("CRACKERS", "Biscuits", "Rice Snax", "CRUNCHY", "Oat Rounds", "Cookies")
_OTHER_WORDS = ("PUZZLE", "LED 9W", "Model X2", "SPORT", "Studio", "TOOL SET", "Deluxe")
_INKS = ((25, 25, 25), (25, 25, 25), (150, 30, 30), (25, 55, 120), (25, 90, 50))


def mottle(rng: np.random.Generator, height: int, width: int, cell: float) -> Array:
    """Smooth noise of about unit deviation whose blotches are `cell` pixels wide."""
    coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def random_colour(rng: np.random.Generator, saturation: tuple[float, float], value: tuple[float, float]) -> Array:
    return 255 * np.array(colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value)))


def paint_faces(rng: np.random.Generator, goods: str, size_mm: Array, px_per_mm: float) -> dict[str, Image]:
    """The five visible faces of a `carton`, a `puffed_food` box, or a retail box of no known class."""
    length, width, height = size_mm
    shapes = {"top": (length, width)}
    for name in FACES:
        if name != "top":
            shapes[name] = (length if "y" in name else width, height)
    base = _board_colour(rng) if goods == "carton" else random_colour(rng, (0.45, 0.95), (0.45, 0.95))
    tape = (*_bytes(base * rng.uniform(0.7, 1.2) + rng.uniform(-8, 8, 3)), 230)
    tape_px = rng.uniform(40, 60) * px_per_mm
    ink = _INKS[rng.integers(len(_INKS))]
    faces = {}
    for name, (across, down) in shapes.items():
        w = max(4, round(across * px_per_mm))
        h = max(4, round(down * px_per_mm))
        grain = 1 + 0.02 * mottle(rng, h, w, 30 * px_per_mm) + 0.015 * mottle(rng, h, w, max(1, 2 * px_per_mm))
        face = PilImage.fromarray(np.clip(grain[..., None] * base.astype(np.float32), 0, 255).astype(np.uint8))
        draw = ImageDraw.Draw(face, "RGBA")
        if goods == "carton":
            _print_carton(rng, draw, w, h, ink)
            if name == "top":
                draw.rectangle((0, (h - tape_px) / 2, w, (h + tape_px) / 2), tape)
                draw.line((0, h / 2, w, h / 2), (40, 30, 20, 90))
            elif "x" in name:
                draw.rectangle(((w - tape_px) / 2, 0, (w + tape_px) / 2, min(0.4 * h, tape_px * 1.3)), tape)
        else:
            _print_retail(rng, draw, w, h, snack=goods == "puffed_food")
        faces[name] = np.array(face)
    return faces


def shipping_label(text: str, module_px: int, height_px: int) -> Image:
    """A white label with `text` as a Code 128, its quiet zones, and lines of address."""
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.Code128)
    row = np.asarray(zxingcpp.write_barcode_to_image(code, scale=1, add_quiet_zones=False))[0]
    bars = np.repeat(np.pad(row, 12, constant_values=255), module_px)
    pixels = np.full((height_px, len(bars)), 255, np.uint8)
    pixels[round(0.3 * height_px) : round(0.78 * height_px)] = bars
    label = PilImage.fromarray((pixels * 0.88 + 18).astype(np.uint8)).convert("RGB")
    draw = ImageDraw.Draw(label)
    font = _font(round(0.11 * height_px))
    draw.text((12 * module_px, 0.02 * height_px), "SHIP TO\nDEPOT " + text[-2:], _INKS[0], font, spacing=0)
    draw.text((len(bars) / 2, 0.82 * height_px), text, _INKS[0], font, anchor="mt")
    return np.array(label)


def stick(rng: np.random.Generator, face: Image, label: Image, margin_px: int) -> bool:
    """Puts the label somewhere on the face, in any quarter turn that fits. False if none does."""
    for turns in rng.permutation(4):
        turned = np.rot90(label, int(turns))
        room = np.subtract(face.shape[:2], turned.shape[:2]) - margin_px
        if (room > margin_px).all():
            top, left = rng.integers(margin_px, room)
            face[top : top + turned.shape[0], left : left + turned.shape[1]] = turned
            return True
    return False


def _board_colour(rng: np.random.Generator) -> Array:
    """Sometimes white, and mostly brown."""
    if rng.random() < 0.15:
        return rng.uniform(205, 240) + rng.uniform(-6, 6, 3)
    hue, saturation, value = rng.uniform((0.06, 0.3, 0.55), (0.11, 0.62, 0.85))
    return 255 * np.array(colorsys.hsv_to_rgb(hue, saturation, value))


def _print_carton(rng: np.random.Generator, draw: ImageDraw.ImageDraw, w: int, h: int, ink: tuple[int, ...]) -> None:
    short = min(w, h)
    if rng.random() < 0.3:
        inset = rng.uniform(0.05, 0.2) * short
        draw.rectangle((inset, inset, w - inset, h - inset), outline=ink, width=max(1, round(0.015 * short)))
    for _ in range(rng.integers(3)):
        font = _font(round(rng.uniform(0.07, 0.18) * short))
        position = (rng.uniform(0.05, 0.5) * w, rng.uniform(0.05, 0.8) * h)
        draw.text(position, str(rng.choice(_CARTON_WORDS)), ink, font)
    if rng.random() < 0.4:
        x = rng.uniform(0.1, 0.7) * w
        y = rng.uniform(0.1, 0.7) * h
        side = rng.uniform(0.08, 0.2) * short
        draw.regular_polygon((x, y, max(1.0, side / 2)), int(rng.integers(3, 7)), fill=ink)


def _print_retail(rng: np.random.Generator, draw: ImageDraw.ImageDraw, w: int, h: int, *, snack: bool) -> None:
    short = min(w, h)
    draw.rectangle((0, rng.uniform(0.6, 0.8) * h, w, rng.uniform(0.82, 0.95) * h), _bright(rng))
    for _ in range(rng.integers(4, 9)):
        x = rng.uniform(0.12, 0.88) * w
        y = rng.uniform(0.35, 0.8) * h
        radius = max(1.0, rng.uniform(0.11, 0.19) * short)
        if not snack:
            draw.regular_polygon((x, y, radius), int(rng.choice([3, 4, 5, 24])), fill=_bright(rng))
            continue
        baked = _bytes(np.array([232, 180, 100]) * rng.uniform(0.85, 1.08))
        draw.circle((x, y), radius, baked, (140, 85, 35), max(1, round(radius / 8)))
        for dx, dy in ((0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)):
            draw.circle((x + dx * radius * 0.36, y + dy * radius * 0.36), radius * 0.09, (110, 60, 25))
    word = str(rng.choice(_SNACK_WORDS if snack else _OTHER_WORDS))
    draw.text((w / 2, 0.06 * h), word, (250, 250, 245), _font(round(min(0.2 * h, 0.15 * w))), anchor="mt")


def _bright(rng: np.random.Generator) -> tuple[int, ...]:
    return _bytes(random_colour(rng, (0.1, 1.0), (0.3, 1.0)))


def _bytes(colour: Array) -> tuple[int, ...]:
    return tuple(int(channel) for channel in np.clip(colour, 0, 255))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(4, size))
