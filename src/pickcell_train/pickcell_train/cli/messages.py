"""What the commands print on standard error while they work."""

import logging
import os
import sys

from pickcell.core.text import printable


def show_training_log() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pickcell_train").setLevel(logging.INFO)


def say(message: str) -> None:
    """Under torchrun, only the first process prints."""
    if os.environ.get("RANK", "0") == "0":
        print(printable(message), file=sys.stderr)
