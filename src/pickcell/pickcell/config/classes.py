"""Classes of goods, each described by a few phrases."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from pickcell.config.yaml_files import Name, Section, read_yaml

_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_MOST_PHRASES = 50
_MOST_CLASSES = 200


def _listed(phrases: object) -> object:
    return phrases.split(",") if isinstance(phrases, str) else phrases


_Phrases = Annotated[list[_Phrase], Field(min_length=1, max_length=_MOST_PHRASES), BeforeValidator(_listed)]
Classes = Annotated[dict[Name, _Phrases], Field(max_length=_MOST_CLASSES)]


class _Shipped(Section):
    classes: Classes


@cache
def shipped_classes() -> dict[str, list[str]]:
    return read_yaml(Path(__file__).with_name("classes.yaml"), _Shipped).classes
