"""The node of each stage after detect, such as size. Its executable's name tells which stage it runs."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pickcell.core.inspection import Inspection
from pickcell.core.stages import DETECT, STAGES
from pickcell.perception.worker import make_worker
from pickcell_msgs.msg import Size, Views
from pickcell_nodes import convert, vision
from pickcell_nodes.answering import Answerer
from pickcell_nodes.clocks import every
from pickcell_nodes.lifecycle import CellNode, run_node
from pickcell_nodes.stage_messages import codec_of, topic_of

_REMEMBERED_ANSWERS = 50
_CHECK_S = 0.2


@dataclass(frozen=True)
class _Waiting:
    views: Views
    due_s: float


class StageNode:
    """Holds each capture's views until the stages that it uses have answered, or for half of `timeouts.answers_s`."""

    def __init__(self, stage: str, node: CellNode) -> None:
        self._node = node
        self._codec = codec_of(stage)
        self._uses = STAGES[stage].uses
        self._worker = make_worker(stage, node.site)
        self._answerer = Answerer(node, topic_of(stage), self._worker.hashes)
        self._boxes = vision.box_publisher(node) if self._codec.type is Size else None
        self._waiting: list[_Waiting] = []
        self._earlier: dict[tuple[str, str, int], Any] = {}
        """The answers of the stages that it uses."""
        self._patience_s = node.site.cell.timeouts.answers_s / 2 if self._uses else 0
        topic_of(DETECT).subscribe(node, self._on_views)
        for used in self._uses:
            topic_of(used).subscribe(node, partial(self._on_earlier, used))
        if self._uses:
            every(node, _CHECK_S, self._advance)

    def _on_views(self, views: Views) -> None:
        if self._node.active:
            self._waiting.append(_Waiting(views, self._node.clock() + self._patience_s))
            self._advance()

    def _on_earlier(self, stage: str, message: Any) -> None:
        self._earlier[_key(stage, message)] = message
        if len(self._earlier) > _REMEMBERED_ANSWERS:
            del self._earlier[next(iter(self._earlier))]
        self._advance()

    def _advance(self) -> None:
        still_waiting = []
        for waiting in self._waiting:
            has_all = all(_key(used, waiting.views) in self._earlier for used in self._uses)
            if has_all or self._node.clock() > waiting.due_s:
                self._answer(waiting.views)
            else:
                still_waiting.append(waiting)
        self._waiting = still_waiting

    def _answer(self, views: Views) -> None:
        message = self._answerer.answer(views.answer, partial(self._work, views))
        if self._boxes:
            self._boxes(message)

    def _work(self, views: Views) -> Any:
        earlier = Inspection()
        for used in self._uses:
            message = self._earlier.get(_key(used, views))
            if message and not convert.refusal_of(message.answer):
                earlier.add(used, codec_of(used).decode(message))
        result = self._worker(codec_of(DETECT).decode(views), earlier)
        return self._codec.encode(result, views.answer.stamp, self._node.site)


def _key(stage: str, message: Any) -> tuple[str, str, int]:
    return stage, message.answer.capture_id, convert.nanoseconds(message.answer.stamp)


def main() -> None:
    stage = Path(sys.argv[0]).name
    run_node(stage, partial(StageNode, stage))
