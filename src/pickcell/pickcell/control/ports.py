"""What the controller needs from the program around it, which in a cell is the pick node."""

from typing import TYPE_CHECKING, Protocol

from pickcell.core.item import Item
from pickcell.records.rows import Entry

if TYPE_CHECKING:
    from pickcell.control.trip import TripProgress


class Ports(Protocol):
    def is_ready(self) -> bool:
        """Whether a capture that is taken now reaches every stage."""

    def request_capture(self, capture_id: str) -> None:
        """Asks the cameras. Asking again for the same id takes no new photos."""

    def recapture(self, item_id: str) -> bool:
        """Announces that the tool has missed the item. Returns whether anybody listens."""

    def item_changed(self, item: Item) -> None: ...

    def publish_outcome(self, entry: Entry) -> None:
        """The outcome is stored by now."""

    def set_moving(self, moving: bool) -> None:
        """Comes before the arm is set in motion, and after it has come to rest."""

    def lift_stop(self) -> None:
        """A reset has been accepted."""

    def show(self, trip: "TripProgress") -> None:
        """The arm is about to move. This comes from the arm's thread."""

    def wake(self) -> None:
        """`Controller.advance` has something to do. This comes from any thread."""
