"""The errors of the library. Their messages are written for the people who run a cell."""

from pickcell.core.codes import Cause, OutcomeCode, Reason


class RefusalError(Exception):
    """A stage has no result for one image or capture. The others are not affected."""

    def __init__(self, code: Reason, reason: str) -> None:
        super().__init__(reason)
        self.code = code
        self.status = code.status
        self.reason = reason

    def detached(self) -> "RefusalError":
        """A copy to keep. A traceback would hold on to the images until the garbage collector happens to run."""
        return RefusalError(self.code, self.reason)


class BadInputError(RefusalError):
    def __init__(self, reason: str) -> None:
        super().__init__(Reason.BAD_INPUT, reason)


class ConfigError(Exception):
    """A rig, a model or a configuration file is wrong, so nothing can run."""


class StorageError(ConfigError):
    """The disk is full or failing, or the database is locked, which may pass. Nothing of that write was stored."""


class ManipulationError(Exception):
    def __init__(self, text: str, code: OutcomeCode) -> None:
        super().__init__(text)
        self.cause = Cause(code, text)

    def __reduce__(self) -> tuple[object, ...]:
        """The planner's process sends these errors back by pickle."""
        return type(self), (self.cause.text, self.cause.code)


class NoPlanError(ManipulationError):
    """No collision-free motion was found. Nothing has moved."""

    def __init__(self, text: str, code: OutcomeCode = OutcomeCode.NO_PLAN) -> None:
        super().__init__(text, code)


class MotionError(ManipulationError):
    """The arm or its tool did not do as it was told, so its state is in doubt."""

    def __init__(self, text: str, code: OutcomeCode = OutcomeCode.ARM_FAILED) -> None:
        super().__init__(text, code)
