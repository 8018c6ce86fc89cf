"""Compares a photo's embedding with the words that describe each class."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pickcell.config.classes import shipped_classes
from pickcell.core.arrays import Array
from pickcell.core.goods import UNKNOWN
from pickcell.core.progress import progress

_WORDINGS = ("a photo of {}.", "{}")
_LOGIT_SCALE = 112.7
"""The model's own, which turns a dot product into a log-likelihood."""
_NEW_CLASS_ODDS = 12
"""A site expects the goods that it adds, and their few phrases compete with many shipped ones for the like."""


class Descriptions:
    def __init__(self, embed: Callable[[str], Array], site_classes: Mapping[str, Sequence[str]]) -> None:
        """A site's words replace those of a shipped class, but add to those of `unknown`."""
        shipped = shipped_classes()
        classes = {**shipped, **site_classes, UNKNOWN: [*shipped[UNKNOWN], *site_classes.get(UNKNOWN, ())]}
        self._names = list(classes)
        self._odds = np.array([1 if name in shipped else _NEW_CLASS_ODDS for name in classes])
        self._class_of_phrase = np.repeat(np.arange(len(classes)), [len(phrases) for phrases in classes.values()])
        phrases = [phrase for phrases in classes.values() for phrase in phrases]
        self.phrases = np.array([_embedding(embed, phrase) for phrase in progress(phrases, "Reading the classes")])

    def chances(self, embedding: Array) -> dict[str, float]:
        """Of each class, as the sum over its phrases."""
        logits = _LOGIT_SCALE * (self.phrases @ embedding)
        weights = self._odds * np.bincount(self._class_of_phrase, np.exp(logits - logits.max()))
        return dict(zip(self._names, (weights / weights.sum()).tolist(), strict=True))


def _embedding(embed: Callable[[str], Array], phrase: str) -> Array:
    total = np.sum([embed(wording.format(phrase)) for wording in _WORDINGS], axis=0)
    return total / np.linalg.norm(total)
