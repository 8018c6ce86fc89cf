"""The stable words by which programs tell results apart."""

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


class Outcome(StrEnum):
    PLACED = auto()
    REJECTED = auto()
    LEFT = auto()
    FAULT = auto()
