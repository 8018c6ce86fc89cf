"""The errors of the library. Their messages are written for the people who run a cell."""

from enum import StrEnum, auto


class Status(StrEnum):
    OK = auto()
    IRREGULAR = auto()
    EMPTY = auto()
    SEVERAL = auto()
    OUT_OF_VIEW = auto()
    OUT_OF_RANGE = auto()
    UNRELIABLE = auto()
    BAD_INPUT = auto()


class Reason(StrEnum):
    """Why there is no result. Programs match these words, and never the sentence beside them."""

    NO_ITEM = auto()
    SEVERAL_ITEMS = auto()
    ITEMS_TOUCHING = auto()
    OUT_OF_VIEW = auto()
    TOO_SMALL = auto()
    TOO_LARGE = auto()
    NOT_IN_CORNER = auto()
    HAND_IN_ZONE = auto()
    CAMERA_BLIND = auto()
    CAMERA_MOVED = auto()
    ITEM_NOT_SEEN = auto()
    VIEWS_DISAGREE = auto()
    BLURRED = auto()
    EDGES_UNCLEAR = auto()
    WEAK_GEOMETRY = auto()
    NOT_A_BOX = auto()
    STAGE_FAILED = auto()
    TIMED_OUT = auto()
    INTERRUPTED = auto()
    BAD_INPUT = auto()

    @property
    def status(self) -> Status:
        return _STATUSES.get(self, Status.UNRELIABLE)


_STATUSES = {
    Reason.NO_ITEM: Status.EMPTY,
    Reason.SEVERAL_ITEMS: Status.SEVERAL,
    Reason.ITEMS_TOUCHING: Status.SEVERAL,
    Reason.OUT_OF_VIEW: Status.OUT_OF_VIEW,
    Reason.TOO_SMALL: Status.OUT_OF_RANGE,
    Reason.TOO_LARGE: Status.OUT_OF_RANGE,
    Reason.NOT_IN_CORNER: Status.OUT_OF_RANGE,
    Reason.BAD_INPUT: Status.BAD_INPUT,
}


class RefusalError(Exception):
    """A stage has no result for one image or capture. The others are not affected."""

    def __init__(self, code: Reason, reason: str) -> None:
        super().__init__(reason)
        self.code, self.status, self.reason = code, code.status, reason

    def detached(self) -> "RefusalError":
        """A copy to keep. A traceback would hold on to the images until the garbage collector happens to run."""
        return RefusalError(self.code, self.reason)


class BadInputError(RefusalError):
    def __init__(self, reason: str) -> None:
        super().__init__(Reason.BAD_INPUT, reason)


class ConfigError(Exception):
    """A rig, a model or a configuration file is wrong, so nothing can run."""


class StorageError(ConfigError):
    """The disk is full or failing, which may pass. Nothing of that write was stored."""
