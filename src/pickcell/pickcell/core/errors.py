"""The errors of the library. Their messages are written for the people who run a cell."""

from pickcell.core.codes import Reason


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


class NoPlanError(Exception):
    """No collision-free motion was found. Nothing has moved."""


class MotionError(Exception):
    """The arm did not arrive, so where it stands is in doubt."""
