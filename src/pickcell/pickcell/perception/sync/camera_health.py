"""Tells what is wrong with each camera."""

from collections.abc import Collection

_SILENT_S = 1


class CameraHealth:
    def __init__(self, cameras: Collection[str], now: float, *, free_running: bool) -> None:
        self._free_running = free_running
        self._heard = dict.fromkeys(cameras, now)
        self._unusable: dict[str, str | None] = {}
        self._owed: dict[str, float] = {}

    def hear(self, view: str, now: float, unusable: str | None) -> None:
        self._heard[view], self._unusable[view] = now, unusable

    def await_frames(self, missing: Collection[str], since: float) -> None:
        for view in missing:
            self._owed.setdefault(view, since)

    def paired(self) -> None:
        self._owed.clear()

    def problem(self, view: str, now: float, *, published: bool) -> str | None:
        if not published:
            return f"nothing publishes the {view} camera's frames"
        if self._unusable.get(view):
            return self._unusable[view]
        owed = self._owed.get(view, now)
        if now - self._heard[view] > _SILENT_S and self._free_running:
            return f"the {view} camera is silent"
        if now - owed > _SILENT_S:
            heard = self._heard[view] > owed - _SILENT_S / 2
            return (
                f"the {view} camera's frames do not pair with the others'" if heard else f"the {view} camera is silent"
            )
        return None
