"""Gives each capture exactly one answer from a stage."""

import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from pickcell.core.codes import Reason
from pickcell.core.errors import RefusalError
from pickcell_nodes import convert
from pickcell_nodes.lifecycle import CellNode
from pickcell_nodes.topics import Topic


class Answerer:
    def __init__(self, node: CellNode, topic: Topic, hashes: Mapping[str, str] | None = None) -> None:
        self._node = node
        self._type = topic.type
        self._publisher = topic.publisher(node)
        self._hashes = [f"{name}={digest}" for name, digest in (hashes or {}).items()]

    def answer(self, source: Any, work: Callable[[], Any]) -> Any:
        """Publishes the message that `work` makes, or why there is none, and returns it. `source` is an `Answer`."""
        started = time.perf_counter()
        message = self._type()
        refusal = convert.refusal_of(source)
        try:
            if not refusal:
                message = work()
        except RefusalError as error:
            refusal = error.detached()
        except Exception as error:  # Even a bug must not cost a capture its answer.
            self._node.get_logger().error(traceback.format_exc())
            refusal = RefusalError(Reason.STAGE_FAILED, f"the {self._node.get_name()} node failed: {error!r}")
        answer = convert.answer(source.capture_id, source.stamp, refusal, time.perf_counter() - started)
        answer.status = message.answer.status or answer.status
        answer.hashes = [*source.hashes, *self._hashes]
        message.answer = answer
        self._publisher.publish(message)
        return message
