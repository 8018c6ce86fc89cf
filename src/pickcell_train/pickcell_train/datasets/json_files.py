"""Reads a label file in JSON."""

from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

_Content = TypeVar("_Content")


def read_json(path: Path, schema: type[_Content]) -> _Content:
    """Raises a ValueError that names the first key that is wrong."""
    try:
        return TypeAdapter(schema).validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise ValueError(f"{key} {problem['msg']}".strip()) from None
