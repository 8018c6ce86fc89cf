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


class RefusalError(Exception):
    """A stage has no result for one image or capture. The others are not affected."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason

    def detached(self) -> "RefusalError":
        """A copy to keep. A traceback would hold on to the images until the garbage collector happens to run."""
        return RefusalError(self.status, self.reason)


class BadInputError(RefusalError):
    def __init__(self, reason: str) -> None:
        super().__init__(Status.BAD_INPUT, reason)


class ConfigError(Exception):
    """A rig, a model or a configuration file is wrong, so nothing can run."""


class StorageError(ConfigError):
    """The disk is full or failing, which may pass. Nothing of that write was stored."""
