"""Reads blurred and coarse EAN, UPC and Code 128 along scan lines.

A network classifies the symbols, and a beam search finds the likeliest text that obeys the symbology.
"""

from dataclasses import dataclass

import numpy as np

from pickcell.core.arrays import Array
from pickcell.core.barcode import Barcode
from pickcell.perception.barcodes.alphabet import CLASSES, CODE128, EAN13_SYMBOLS, MIRROR, NO_SYMBOL, STRIDE, spell
from pickcell.perception.barcodes.decode import zxing
from pickcell.perception.barcodes.symbology import layouts, passes_check
from pickcell.perception.model import SHIPPED, Model

LENGTH_MULTIPLE = 16
"""The network takes lines whose number of samples is a multiple of this."""

# Finding the symbols on one line
_MIN_CENTRE_LOGIT = -0.5
_MAX_WEIGHT_LOGIT = 1
_MAX_NO_SYMBOL_PROBABILITY = 0.5
_MIN_SYMBOLS = 4
_MIN_SPAN_SHARE = 0.42
"""Of the line's length, from the first symbol to the last."""
_MAX_PITCH_CHANGE_SHARE = 0.3
_PITCH_SLACK_CELLS = 1
_MIN_LAYOUT_PROBABILITY = 0.6
"""The mean probability that a symbol is one that its position allows."""

# The beam search
_BEAM_WIDTH = 200
_CLASSES_PER_SYMBOL = 10
_IMPOSSIBLE_LOG_PROB = -60
_FORBIDDEN_LOG_PROB = 2 * _IMPOSSIBLE_LOG_PROB

# Judging a reading. The limits on probability keep the check digit from mending a text that was unlikely.
_SURE_LOG_MARGIN = 8.0
_SURE_PROBABILITY = 0.2
_SURE_AGREEING_LINES = 2
_PLAUSIBLE_LOG_MARGIN = 1
_PLAUSIBLE_PROBABILITY = 0.02
_DISSENT_PROBABILITY = 0.3

# The clean picture for zxing-cpp
_MODULE_PX = 2
_QUIET_ZONE_PX = 8 * STRIDE
_PICTURE_ROWS = 4


@dataclass(frozen=True)
class Reading:
    code: Barcode
    log_margin: float
    """The natural logarithm of how much likelier the text is than the next valid one."""
    probability: float
    """Of the text, before its check digit is looked at."""
    agreeing_lines: int
    """How many lines find the same text likeliest on their own."""
    dissenting_lines: int
    """How many are sure of another text."""

    @property
    def plausible(self) -> bool:
        """Likely enough to cast doubt on another text."""
        return self.probability > _PLAUSIBLE_PROBABILITY and self.log_margin > _PLAUSIBLE_LOG_MARGIN

    @property
    def sure(self) -> bool:
        return (
            self.log_margin > _SURE_LOG_MARGIN
            and self.probability > _SURE_PROBABILITY
            and self.agreeing_lines >= _SURE_AGREEING_LINES
            and not self.dissenting_lines
        )


class LineDecoder:
    def __init__(self) -> None:
        self._model = Model(SHIPPED / "barcode_lines.onnx")
        self.digest = self._model.digest

    def __call__(self, lines: Array) -> Reading | None:
        """The likeliest valid text. Each row of `lines` crosses the whole code."""
        by_line = self._classify(lines)
        if by_line is None:
            return None
        candidates, scores = _beam_search(_log_softmax(by_line.mean(axis=0)))
        valid = passes_check(candidates)
        if not valid.any():
            return None
        texts = candidates[valid]
        codes = zxing(_rendered(texts[0]), upright=True)
        if not codes:
            return None

        # No text outside the beam is likelier than the last one in it.
        outside_beam = scores[-1] if len(scores) == _BEAM_WIDTH else _IMPOSSIBLE_LOG_PROB
        best, runner_up = np.append(scores[valid], outside_beam)[:2]
        # A row for each line and a column for each text, the best text first.
        line_scores = by_line[:, np.arange(texts.shape[1]), texts].sum(axis=-1)
        agreeing = (line_scores.argmax(axis=1) == 0) & (line_scores[:, 0] > np.log(_PLAUSIBLE_PROBABILITY))
        dissenting = line_scores[:, 1:].max(axis=1, initial=-np.inf) > np.log(_DISSENT_PROBABILITY)
        return Reading(codes[0], best - runner_up, np.exp(best), agreeing.sum(), dissenting.sum())

    def _classify(self, lines: Array) -> Array | None:
        """Log-probabilities by line, symbol and class, for the lines that show the commonest symbology and length."""
        by_layout: dict[tuple[int, int], list[Array]] = {}
        output = self._model.run(lines[..., None])[0]
        for logits in np.moveaxis(output, 0, -1):
            if parsed := _parse(logits):
                first_class, log_probs = parsed
                by_layout.setdefault((first_class, len(log_probs)), []).append(log_probs)
        if not by_layout:
            return None
        return np.array(max(by_layout.values(), key=len))


def _parse(logits: Array) -> tuple[int, Array] | None:
    """The first class of the line's symbology, and each symbol's log-probabilities for the classes allowed there."""
    cells, log_probs = _find_symbols(logits)
    if len(cells) < _MIN_SYMBOLS or np.ptp(cells) < _MIN_SPAN_SHARE * len(logits):
        return None
    first_class, log_probs = _best_layout(log_probs)
    # A Code 128 may have any length, so only even spacing shows that no symbol was missed or made up.
    if first_class >= CODE128 and not _evenly_spaced(cells):
        return None
    if np.exp(log_probs).sum(axis=1).mean() > _MIN_LAYOUT_PROBABILITY:
        return first_class, log_probs
    return None


def _find_symbols(logits: Array) -> tuple[Array, Array]:
    """The cells at the symbols' centres, and each symbol's log-probabilities.

    `logits` has a row for each cell of the line: a logit for each class, and then one for being a symbol's centre.
    """
    centreness = logits[:, CLASSES]
    before, here, after = centreness[:-2], centreness[1:-1], centreness[2:]
    is_peak = (here > _MIN_CENTRE_LOGIT) & (here >= before) & (here > after)
    cells = np.flatnonzero(is_peak) + 1
    neighbourhoods = cells[:, None] + np.arange(-1, 2)
    weights = np.exp(np.minimum(centreness[neighbourhoods], _MAX_WEIGHT_LOGIT))[..., None]
    mean_logits = (logits[neighbourhoods, :CLASSES] * weights).sum(axis=1) / weights.sum(axis=1)
    log_probs = _log_softmax(mean_logits)
    is_symbol = log_probs[:, NO_SYMBOL] < np.log(_MAX_NO_SYMBOL_PROBABILITY)
    return cells[is_symbol], log_probs[is_symbol]


def _best_layout(log_probs: Array) -> tuple[int, Array]:
    """Tries each symbology forwards and backwards, and masks the classes that the best one forbids."""
    sequences = []
    for sequence in (log_probs, log_probs[::-1, MIRROR]):
        sequences.append(sequence)
        # A book's price follows its EAN-13 as an add-on.
        if len(sequence) > EAN13_SYMBOLS:
            sequences.append(sequence[:EAN13_SYMBOLS])
    options = [
        (first_class, np.where(allowed, sequence, _FORBIDDEN_LOG_PROB))
        for sequence in sequences
        for first_class, allowed in layouts(len(sequence))
    ]

    def mean_best_log_prob(option: tuple[int, Array]) -> float:
        _, masked = option
        return masked.max(axis=1).mean()

    return max(options, key=mean_best_log_prob)


def _evenly_spaced(cells: Array) -> bool:
    pitches = np.diff(cells)
    tolerances = _MAX_PITCH_CHANGE_SHARE * pitches[1:] + _PITCH_SLACK_CELLS
    return not (np.abs(np.diff(pitches)) > tolerances).any()


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _beam_search(log_probs: Array) -> tuple[Array, Array]:
    """The likeliest rows of classes, best first, and their log-probabilities."""
    rows = np.empty((1, 0), int)
    scores = np.zeros(1)
    for symbol in log_probs:
        classes = np.argsort(-symbol)[:_CLASSES_PER_SYMBOL]
        totals = np.add.outer(scores, symbol[classes]).ravel()
        kept = np.argsort(-totals)[:_BEAM_WIDTH]
        parents, choices = np.divmod(kept, len(classes))
        rows = np.column_stack([rows[parents], classes[choices]])
        scores = totals[kept]
    possible = scores > _IMPOSSIBLE_LOG_PROB
    return rows[possible], scores[possible]


def _rendered(classes: Array) -> Array:
    """The code as clean bars, from which zxing-cpp makes the text."""
    widths, _ = spell(classes)
    alternating = np.resize(np.array([0, 255], np.uint8), len(widths))
    bars = np.repeat(alternating, _MODULE_PX * widths)
    row = np.pad(bars, _QUIET_ZONE_PX, constant_values=255)
    return np.tile(row, (_PICTURE_ROWS, 1))
