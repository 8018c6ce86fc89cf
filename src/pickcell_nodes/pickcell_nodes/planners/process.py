"""Runs a planner in a process of its own. Both hold Python's lock while they search, and a stop must not wait."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

from pickcell.config.cell import Cell
from pickcell.core.codes import OutcomeCode
from pickcell.core.errors import ConfigError, MotionError, NoPlanError
from pickcell.manipulation.planner import Planner
from pickcell_nodes.supervisor import die_with_parent

_PATIENCE_S = 60
_NEEDS = {
    "moveit": ("moveit", "install ros-jazzy-moveit-py, or ask for planner:=portable"),
    "portable": ("roboplan", "install it with pip"),
}


def check_installed(name: str) -> None:
    if name not in _NEEDS:
        raise ConfigError(f"no such planner: '{name}'; choose from {', '.join(_NEEDS)}")
    module, remedy = _NEEDS[name]
    if not find_spec(module):
        raise ConfigError(f"the {name} planner needs Python's {module} package, which is missing: {remedy}")


class PlannerProcess:
    """Has the methods of `Planner`."""

    def __init__(self, name: str, cell: Cell, namespace: str) -> None:
        check_installed(name)
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno())]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], preexec_fn=die_with_parent)
        self._pipe = Connection(ours.detach())
        self._turn = threading.Lock()
        try:
            self._call(name, cell, namespace)
        except MotionError as error:
            if self.process.wait() == -signal.SIGKILL:
                sys.exit(str(error))
            raise ConfigError(f"the {name} planner ended at its start") from None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _call(self, *request: object) -> Any:
        try:
            with self._turn:
                self._pipe.send(request)
                if not self._pipe.poll(_PATIENCE_S):
                    self.close()
                reply = self._pipe.recv()
        except (EOFError, OSError):
            raise MotionError("the planner's process has ended", OutcomeCode.PLANNER_FAILED) from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def _create(name: str, cell: Cell, namespace: str) -> Planner:
    if name == "moveit":
        from pickcell_nodes.planners.moveit import MoveItPlanner

        return MoveItPlanner(cell, namespace)
    from pickcell_nodes.planners.portable import PortablePlanner

    return PortablePlanner(cell)


def _serve(pipe: Connection) -> None:
    try:
        planner = _create(*pipe.recv())
    except ConfigError as error:
        pipe.send(error)
        return
    # Ctrl-C is for the node, which ends this process. MoveIt has set its own handler by now.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe.send(None)
    while True:
        try:
            method, *arguments = pipe.recv()
            pipe.send(getattr(planner, method)(*arguments))
        except NoPlanError as error:
            pipe.send(error)
        except EOFError:
            os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _serve(Connection(int(sys.argv[1])))
    os._exit(0)
