"""Tells what is wrong with each camera."""

from collections.abc import Collection

_SILENT_S = 1
_EARLY_FRAME_S = _SILENT_S / 2
"""A frame that came up to this long before it was awaited still shows that its camera is sending."""


class CameraHealth:
    def __init__(self, cameras: Collection[str], now: float, *, free_running: bool) -> None:
        self._free_running = free_running
        self._last_frame_at = dict.fromkeys(cameras, now)
        self._unusable: dict[str, str | None] = {}
        self._awaited_since: dict[str, float] = {}

    def hear(self, view: str, now: float, unusable: str | None) -> None:
        """Notes that a frame has arrived. `unusable` says what is wrong with it, if anything."""
        self._last_frame_at[view] = now
        self._unusable[view] = unusable

    def await_frames(self, missing: Collection[str], since: float) -> None:
        """Notes the cameras that an open capture still lacks."""
        for view in missing:
            self._awaited_since.setdefault(view, since)

    def paired(self) -> None:
        """Notes that a capture is complete, so that no frame is awaited any more."""
        self._awaited_since.clear()

    def problem(self, view: str, now: float, *, published: bool) -> str | None:
        if not published:
            return f"nothing publishes the {view} camera's frames"
        if self._unusable.get(view):
            return self._unusable[view]
        silent = f"the {view} camera is silent"
        if now - self._last_frame_at[view] > _SILENT_S and self._free_running:
            return silent
        awaited_since = self._awaited_since.get(view, now)
        if now - awaited_since > _SILENT_S:
            if self._last_frame_at[view] > awaited_since - _EARLY_FRAME_S:
                return f"the {view} camera's frames do not pair with the others'"
            return silent
        return None
