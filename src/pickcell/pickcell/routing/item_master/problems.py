"""Collects the bad rows of a file, so that one message can list them all."""

from pathlib import Path

_MOST_PLACES = 1000
"""Rows or runs of rows that a message lists. The others are counted."""


class BadRows:
    def __init__(self) -> None:
        self._runs: dict[str, list[list[int]]] = {}
        self._places = self._unlisted = 0

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, row: int, cause: str) -> None:
        """The rows of one cause come in their order."""
        runs = self._runs.get(cause)
        if runs and row <= runs[-1][1] + 1:
            runs[-1][1] = row
        elif self._places < _MOST_PLACES:
            self._runs.setdefault(cause, []).append([row, row])
            self._places += 1
        else:
            self._unlisted += 1

    def message(self, path: Path) -> str:
        """A line for each cause."""
        lines = []
        for cause, runs in sorted(self._runs.items(), key=lambda item: item[1][0]):
            places = ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in runs)
            lines.append(f"{path}: {'row' if places.isdigit() else 'rows'} {places}: {cause}")
        if self._unlisted:
            lines.append(f"{path}: {self._unlisted} more rows are bad")
        return "\n".join(lines)
