"""Reads blurred and coarse EAN, UPC and Code 128: a network names the symbols, and the symbology's rules choose."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes import alphabet
from pickcell.perception.barcodes.alphabet import CLASSES, CODE128, LEFT, MIRROR, RIGHT, STRIDE
from pickcell.perception.barcodes.decode import zxing
from pickcell.perception.model import SHIPPED, Model

_BEAM, _IMPOSSIBLE = 200, -60
_LEAST_MARGIN = 8.0
"""By which the best valid text must be likelier than the next, as a natural logarithm."""
_LEAST_CHANCE, _SLIM_CHANCE = 0.2, 0.02
"""Of the text before its check digit is looked at, so that the check digit mends little."""
_LEAST_LINES = 2
_LEAST_SPAN = 0.42
_BITS = 2 ** np.arange(5, -1, -1)


@dataclass(frozen=True)
class Reading:
    code: Barcode
    margin: float
    chance: float
    lines: int
    """How many lines find the same text likeliest on their own."""
    dissent: int
    """How many are sure of another."""

    @property
    def plausible(self) -> bool:
        """Enough to cast doubt on another text."""
        return self.chance > _SLIM_CHANCE and self.margin > 1

    @property
    def sure(self) -> bool:
        return (
            self.margin > _LEAST_MARGIN
            and self.chance > _LEAST_CHANCE
            and self.lines >= _LEAST_LINES
            and not self.dissent
        )


class LineDecoder:
    def __init__(self) -> None:
        self._model = Model(SHIPPED / "barcode_lines.onnx")
        self.digest = self._model.digest

    def __call__(self, lines: Array) -> Reading | None:
        """The likeliest valid text. Each row of `lines` crosses the whole code; their length is a multiple of 16."""
        layouts: dict[tuple[int, int], list[Array]] = {}
        for logits in np.moveaxis(self._model.run(lines[..., None])[0], 0, -1):
            if parsed := _parse(logits):
                layouts.setdefault((parsed[0], len(parsed[1])), []).append(parsed[1])
        if not layouts:
            return None
        by_line = np.array(max(layouts.values(), key=len))
        candidates, scores = _likeliest(_normalised(by_line.mean(axis=0)))
        if not (valid := _valid(candidates)).any():
            return None
        # No text outside the beam is likelier than the last one in it.
        best, rival = np.append(scores[valid], scores[-1] if len(scores) == _BEAM else _IMPOSSIBLE)[:2]
        texts = candidates[valid]
        own = by_line[:, np.arange(texts.shape[1]), texts].sum(axis=-1)
        agreeing = (own.argmax(axis=1) == 0) & (own[:, 0] > np.log(_SLIM_CHANCE))
        dissent = own[:, 1:].max(axis=1, initial=-np.inf) > np.log(0.3)
        codes = zxing(_printed(texts[0]), upright=True)
        return Reading(codes[0], best - rival, np.exp(best), agreeing.sum(), dissent.sum()) if codes else None


def _parse(logits: Array) -> tuple[int, Array] | None:
    """The first class of the line's symbology, and for each symbol the log-chances of what may stand there."""
    middle = logits[:, CLASSES]
    cells = np.flatnonzero((middle[1:-1] > -0.5) & (middle[1:-1] >= middle[:-2]) & (middle[1:-1] > middle[2:])) + 1
    around = cells[:, None] + np.arange(-1, 2)
    weights = np.exp(np.minimum(middle[around], 1))[..., None]
    chances = _normalised((logits[around, :CLASSES] * weights).sum(axis=1) / weights.sum(axis=1))
    cells, chances = (values[chances[:, 0] < np.log(0.5)] for values in (cells, chances))
    if len(cells) < 4 or np.ptp(cells) < _LEAST_SPAN * len(logits):
        return None
    options = [
        (first, np.where(allowed, part, 2 * _IMPOSSIBLE))
        for way in (chances, chances[::-1, MIRROR])
        # A book's price follows its EAN-13.
        for part in (way, way[:12])[: 1 + (len(way) > 12)]
        for first, allowed in _layouts(len(part))
    ]
    first, chances = max(options, key=lambda option: option[1].max(axis=1).mean())
    # A Code 128 may have any length, so only even spacing shows that no symbol was missed or made up.
    pitches = np.diff(cells)
    if first >= CODE128 and (np.abs(np.diff(pitches)) > 0.3 * pitches[1:] + 1).any():
        return None
    return (first, chances) if np.exp(chances).sum(axis=1).mean() > 0.6 else None


def _normalised(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


@cache
def _layouts(count: int) -> list[tuple[int, Array]]:
    """For each symbology that has codes of so many symbols, which classes may stand in each place."""
    start, stop = CODE128 + alphabet.FIRST_START, CODE128 + alphabet.STOP
    ranges = [[(start, stop), *[(CODE128, start)] * (count - 2), (stop, stop + 1)]]
    if count == 12:
        ranges.append([(LEFT, LEFT + 10), *[(LEFT, RIGHT)] * 5, *[(RIGHT, RIGHT + 10)] * 6])
    elif count == 8:
        ranges.append([*[(LEFT, LEFT + 10)] * 4, *[(RIGHT, RIGHT + 10)] * 4])
    elif count == 6:
        ranges.append([(LEFT + 10, RIGHT), *[(LEFT, RIGHT)] * 5])
    classes = np.arange(CLASSES)
    return [(low[0], (classes >= low[:, None]) & (classes < high[:, None])) for low, high in map(np.transpose, ranges)]


def _likeliest(chances: Array) -> tuple[Array, Array]:
    """The likeliest rows of classes, best first, and their log-chances."""
    rows, scores = np.empty((1, 0), int), np.zeros(1)
    for place in chances:
        classes = np.argsort(-place)[:10]
        totals = np.add.outer(scores, place[classes]).ravel()
        kept = np.argsort(-totals)[:_BEAM]
        rows, scores = np.column_stack([rows[kept // len(classes)], classes[kept % len(classes)]]), totals[kept]
    return rows[scores > _IMPOSSIBLE], scores[scores > _IMPOSSIBLE]


def _valid(rows: Array) -> Array:
    if not len(rows):
        return np.zeros(0, bool)
    if rows[0, 0] >= CODE128:
        values = rows[:, :-1] - CODE128
        return np.asarray(values[:, :-1] @ np.arange(values.shape[1] - 1).clip(1) % 103 == values[:, -1])
    digits, parities = (rows - LEFT) % 10, (rows[:, :6] - LEFT) // 10 % 2 @ _BITS
    if rows.shape[1] == 8:
        return np.asarray(digits @ np.resize((3, 1), 8) % 10 == 0)
    table = alphabet.EAN13_PARITIES if rows.shape[1] == 12 else alphabet.UPCE_PARITIES
    known, hidden = np.isin(parities, table), (parities[:, None] == table).argmax(axis=1)
    if rows.shape[1] == 12:
        return np.asarray(known & ((hidden + digits @ np.resize((3, 1), 12)) % 10 == 0))
    # The last digit of a UPC-E says where its zeros were left out, and so which weight each digit has.
    weights = np.array([[1, 3, 3, 1, 3, 1]] * 3 + [[1, 3, 1, 1, 3, 0], [1, 3, 1, 3, 3, 0]] + [[1, 3, 1, 3, 1, 3]] * 5)
    return np.asarray(known & ((hidden + (digits * weights[digits[:, 5]]).sum(axis=1)) % 10 == 0))


def _printed(classes: Array) -> Array:
    """The code as clean bars, from which zxing-cpp makes the text."""
    runs = alphabet.spell(classes)[0]
    row = np.pad(
        np.repeat(np.resize(np.array([0, 255], np.uint8), len(runs)), 2 * runs), 8 * STRIDE, constant_values=255
    )
    return np.tile(row, (4, 1))
