"""Barcodes among other print, on flat and round packs, laid over photos."""

import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from PIL import Image as PilImage
from PIL import ImageDraw, ImageFont

from pickcell.core.arrays import Array, Image
from pickcell_train.rendering.artwork import mottle, random_colour

_DIGITS = {"EAN13": 12, "UPCA": 11, "EAN8": 7, "ITF": 14}
_FORMAT_WEIGHTS = {
    "EAN13": 25,
    "UPCA": 4,
    "EAN8": 5,
    "UPCE": 3,
    "Code128": 20,
    "ITF": 6,
    "Code39": 6,
    "Code93": 4,
    "Codabar": 4,
    "QRCode": 9,
    "DataMatrix": 8,
    "PDF417": 6,
}
_SQUARE = ("QRCode", "DataMatrix")
_TWO_DIMENSIONAL = (*_SQUARE, "PDF417")
_MODULE_PX = 3
_MODULE_2D_PX = 5
_ATTEMPTS_PER_CODE = 4


@dataclass(frozen=True)
class Printed:
    text: str
    format: str
    polygon: Array
    """Around the bars, without the digits and the longer guard bars of a retail code."""


@dataclass(frozen=True)
class Press:
    """Prints with these font files, or with Pillow's own."""

    rng: np.random.Generator
    fonts: tuple[Path | None, ...] = (None,)

    def scene(self, background: Image, count: int, sizes_px: tuple[float, float]) -> tuple[Image, list[Printed]]:
        """Up to `count` codes that are whole and in sight. With none, there is still a printed pack."""
        image = background.astype(np.float32)
        frame = np.array(image.shape[1::-1])
        with_code = count > 0
        codes: list[Printed] = []
        for _ in range(max(1, _ATTEMPTS_PER_CODE * count)):
            sheet, code = self._pack(with_code=with_code, roomy=not codes)
            longest = np.exp(self.rng.uniform(*np.log(sizes_px))) / (1 + len(codes) / 2)
            if code.format in _SQUARE:
                longest /= 2
            texels, polygon = self._laid(code.polygon, longest, frame)
            cover = cv2.remap(np.ones(sheet.shape[:2], np.float32), texels, None, cv2.INTER_LINEAR)
            is_cut_off = polygon.min() < 1 or (polygon > frame - 2).any()
            if with_code and (is_cut_off or any(_hides(cover, polygon, other) for other in codes)):
                continue
            shrink = np.ptp(code.polygon, axis=0).max() / longest
            seen = cv2.remap(cv2.GaussianBlur(sheet, (0, 0), 0.42 * shrink), texels, None, cv2.INTER_LINEAR)
            image = image * (1 - cover[..., None]) + seen
            if with_code:
                codes.append(Printed(code.text, code.format, polygon))
            if len(codes) == count:
                break
        return self._photographed(image, codes), codes

    def _pack(self, *, with_code: bool, roomy: bool) -> tuple[Image, Printed]:
        """A flat printed sheet, and its code with the polygon in the sheet's pixels."""
        rng = self.rng
        weights = np.array(list(_FORMAT_WEIGHTS.values()))
        name = str(rng.choice(list(_FORMAT_WEIGHTS), p=weights / weights.sum()))
        code = zxingcpp.create_barcode(self._text(name), getattr(zxingcpp.BarcodeFormat, name))
        bars = 255 - np.asarray(zxingcpp.write_barcode_to_image(code, scale=1, add_quiet_zones=False))
        linear = name not in _TWO_DIMENSIONAL
        width, height = np.multiply(bars.shape[::-1], _MODULE_PX if linear else _MODULE_2D_PX).tolist()
        if linear:
            bars = bars[:1]
            min_height = 0.1 * width + 8
            max_height = min(0.8 * width, 230)
            height = round(np.exp(rng.uniform(np.log(min_height), np.log(max_height))))
        margins = np.array([48, 40]) + width * rng.uniform(0, 0.9 if roomy else 0.25, (2, 2))
        left, top = margins[0].astype(int).tolist()
        right = left + width
        bottom = top + height
        size = (margins.sum(axis=0) + np.array([width, height])).astype(int)
        paper, ink = self._colours()
        background = paper if rng.random() < 0.4 else self._colour((0, 1), (0.1, 1))
        sheet = PilImage.new("RGB", size.tolist(), background)
        draw = ImageDraw.Draw(sheet)
        for _ in range(rng.integers(0 if with_code else 4, 10)):
            self._clutter(draw, size)
        if with_code:
            quiet = rng.uniform((12, 0, 12, 0), (45, 25, 45, 40))
            draw.rectangle((left - quiet[0], top - quiet[1], right + quiet[2], bottom + quiet[3]), paper)
            if name == "ITF" and rng.random() < 0.4:
                draw.rectangle((left - 42, top - 12, right + 42, bottom + 11), paper, ink, 12)
            elif linear and rng.random() < 0.85:
                self._caption(draw, code.text, name, (left, right, bottom), (paper, ink))
            sheet.paste(ink, (left, top), PilImage.fromarray(bars).resize((width, height), PilImage.Resampling.NEAREST))
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]) - 0.5
        polygon = np.linspace(corners[:-1], corners[1:], 6, endpoint=False, axis=1).reshape(-1, 2)
        return np.asarray(sheet), Printed(code.text, name, polygon)

    def _text(self, name: str) -> str:
        if name in _DIGITS:
            return self._letters(string.digits, _DIGITS[name])
        if name == "UPCE":
            return f"0{self._letters('123456789', 5)}{self.rng.integers(5, 10)}"
        if name == "Codabar":
            return f"A{self._letters(string.digits, self.rng.integers(6, 14))}B"
        longest = 40 if name in _TWO_DIMENSIONAL else 13
        return self._letters(string.ascii_uppercase + 5 * string.digits, self.rng.integers(6, longest))

    def _letters(self, choice: str, count: int | np.integer) -> str:
        return "".join(self.rng.choice(list(choice), count))

    def _caption(
        self, draw: ImageDraw.ImageDraw, text: str, name: str, at: tuple[int, ...], colours: tuple[str, str]
    ) -> None:
        """The text below a linear code, and the longer guard bars of a retail code."""
        rng = self.rng
        left, right, bottom = at
        paper, ink = colours
        size = int(rng.integers(18, 32))
        y = bottom + rng.uniform(1, 6)
        draw.rectangle((left - 24, bottom, right + 12, y + size), paper)
        if name not in ("EAN13", "UPCA", "EAN8"):
            draw.text(((left + right) / 2, y), text, ink, self._font(size), "mt")
            return
        middle = (left + right - _MODULE_PX) // 2
        half = len(text) // 2
        drop = rng.uniform(0, 20)
        for x in (left, left + 6, middle - 3, middle + 3, right - 9, right - 3):
            draw.rectangle((x, bottom, x + _MODULE_PX - 1, bottom + drop), ink)
        places = [np.array([left - 14]), *(start + 21 * np.arange(half) for start in (left + 20, middle + 19))]
        for x, digit in zip(np.hstack(places)[::-1], text[::-1], strict=False):
            draw.text((x, y), digit, ink, self._font(size), "mt")

    def _clutter(self, draw: ImageDraw.ImageDraw, size: Array) -> None:
        """Paragraphs, tables, even stripes or a patch of colour."""
        rng = self.rng
        kind = rng.random()
        x, y = rng.uniform(-0.2, 0.9, 2) * size
        width, height = rng.uniform(0.15, 0.7, 2) * size
        paper, ink = self._colours()
        if rng.choice([False, False, True]):
            paper, ink = ink, paper
        if rng.random() < 0.5:
            draw.rectangle((x, y, x + width, y + height), paper)
        if kind < 0.65:
            points = int(np.exp(rng.uniform(2.3, 4.3)))
            ruled = rng.random() < 0.3
            font = self._font(points)
            letters = rng.choice([string.ascii_lowercase + "ilnmtr", string.ascii_uppercase + "IH", string.digits])
            for row in np.arange(y, y + height, points * rng.uniform(0.95, 1.5))[:9]:
                draw.text((x, row), self._letters(letters + " " * 4, min(40, int(2 * width / points))), ink, font)
                if ruled:
                    draw.line((x, row, x + width, row), ink, 2)
        elif kind < 0.8:
            pitch = rng.uniform(6, 40)
            thickness = rng.uniform(0.15, 0.7) * pitch
            if rng.random() < 0.5:
                for left in x + np.arange(0, width, pitch):
                    draw.rectangle((left, y, left + thickness, y + height), ink)
            else:
                for top in y + np.arange(0, height, pitch):
                    draw.rectangle((x, top, x + width, top + thickness), ink)
        else:
            draw.ellipse((x, y, x + width, y + height), self._colour((0, 1), (0.1, 1)), ink, int(rng.integers(9)))

    def _colours(self) -> tuple[str, str]:
        """Of the paper and of the ink."""
        max_saturation = 0.1 if self.rng.random() < 0.7 else 0.6
        paper = self._colour((0, max_saturation), (0.7, 1))
        is_black = self.rng.random() < 0.8
        ink = self._colour((0, 0.4), (0, 0.25)) if is_black else self._colour((0.6, 1), (0.2, 0.5))
        return paper, ink

    def _colour(self, saturation: tuple[float, float], value: tuple[float, float]) -> str:
        return "#" + random_colour(self.rng, saturation, value).astype(np.uint8).tobytes().hex()

    def _font(self, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
        return _font(self.fonts[self.rng.integers(len(self.fonts))], size)

    def _laid(self, polygon: Array, longest: float, frame: Array) -> tuple[Array, Array]:
        """The sheet's texel for each pixel, and the polygon in pixels, after bending, tilting and turning."""
        rng = self.rng
        centre = polygon.mean(axis=0)
        unit = np.ptp(polygon, axis=0).max()
        axis = 1 if rng.random() < 0.4 else 0
        bend = rng.uniform(0.5, 1.8) if rng.random() < 0.3 else 0.01
        sag = rng.normal(0, 0.12) * bend
        turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.55 else np.pi / 2 * rng.integers(4) + rng.normal(0, 0.08)
        cos, sin = longest * np.array([np.cos(turn), np.sin(turn)])
        x, y = frame * rng.uniform(0.15, 0.85, 2)
        tilt = np.eye(3) + rng.normal(0, 0.13, (3, 3)) * rng.random() * np.array([[1, 1.5, 0], [1.5, 1, 0], [2, 2, 0]])
        matrix = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ tilt

        flat = (polygon - centre) / unit
        flat[:, axis] = np.sin(bend * flat[:, axis]) / bend
        flat[:, 1 - axis] += sag * flat[:, axis] ** 2
        grid = np.ascontiguousarray(np.indices(frame[::-1].tolist(), np.float32)[::-1].transpose(1, 2, 0))
        texels: Array = cv2.perspectiveTransform(grid, np.linalg.inv(matrix))
        texels[..., 1 - axis] -= sag * texels[..., axis] ** 2
        sines = bend * texels[..., axis]
        texels[..., axis] = np.where(np.abs(sines) < 0.98, np.arcsin(sines.clip(-1, 1)) / bend, 9)
        texels = (texels * unit + centre).clip(-9, 9000).astype(np.float32)
        return texels, cv2.perspectiveTransform(flat[None], matrix)[0]

    def _photographed(self, image: Array, codes: list[Printed]) -> Image:
        """With uneven light, perhaps glare, blur, a colour cast and noise."""
        rng = self.rng
        height, width = image.shape[:2]
        exposure = rng.uniform(0.45, 1.1)
        unevenness = rng.uniform(0, 0.2)
        image *= (exposure * np.exp(unevenness * mottle(rng, height, width, 200)))[..., None]
        if rng.random() < 0.25:
            glare = rng.uniform(40, 150)
            patches = (mottle(rng, height, width, rng.uniform(30, 120)) - 1).clip(0)
            image += (glare * patches)[..., None]
        shortest = min((np.ptp(code.polygon, axis=0).max() for code in codes), default=200)
        blur = rng.uniform(0.3, 0.7)
        defocus = shortest * rng.uniform(0, 0.013)
        if rng.random() < 0.4:
            blur += defocus
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), blur) * rng.uniform(0.92, 1.08, 3).astype(np.float32))
        image += rng.uniform(0.5, 5) * rng.standard_normal((height, width, 1), np.float32)
        return image.clip(0, 255).astype(np.uint8)


def _hides(cover: Array, polygon: Array, other: Printed) -> bool:
    """Whether a new sheet covers a point of the other code's polygon, or the new code starts inside it."""
    columns, rows = other.polygon.astype(int).T
    if cover[rows, columns].any():
        return True
    return cv2.pointPolygonTest(other.polygon.astype(np.float32), polygon[0], False) >= 0


@cache
def _font(path: Path | None, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)
