"""Starts and stops the cell's processes where `ros2 launch` is not installed."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from ament_index_python import get_package_prefix

from pickcell_nodes.description import PACKAGE, PARTS

_PRCTL, _PR_SET_PDEATHSIG = ctypes.CDLL(None).prctl, 1
_GRACE_S = 5


def die_with_parent() -> None:
    """For a child process, before it starts its program."""
    _PRCTL(_PR_SET_PDEATHSIG, signal.SIGKILL)


class CellError(Exception):
    """A process has ended, or the cell does not respond."""


class Supervisor:
    """Each process logs to a file of its own. All end with the `with` block, or when this process is killed."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        logs.mkdir(parents=True, exist_ok=True)

    def start(self, name: str, command: list[str], variables: Mapping[str, str] | None = None) -> None:
        with (self._logs / f"{name}.log").open("a" if name in self.processes else "w") as log:
            self.processes[name] = subprocess.Popen(
                command,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )

    def start_nodes(self, namespace: str, nodes: Sequence[str] = PARTS["both"], **parameters: Path | str) -> None:
        """The parameters are `cell`, `rig`, `records`, `planner` and `hardware`."""
        arguments = ["--ros-args", "--disable-external-lib-logs", "-r", f"__ns:={namespace}"]
        for name, value in parameters.items():
            text = str(value.absolute()) if isinstance(value, Path) else value
            arguments += ["-p", f"{name}:={json.dumps(text, ensure_ascii=False)}"]
        for node in nodes:
            self.start(node, [str(Path(get_package_prefix(PACKAGE), "lib", PACKAGE, node)), *arguments])

    def wait_until(self, condition: Callable[[], object], timeout_s: float, what: str) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            for name, process in self.processes.items():
                if process.poll() is not None:
                    log = self._logs / f"{name}.log"
                    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise CellError(f"{name} ended with status {process.returncode}: {last_words} (see {log})")
            if time.monotonic() > deadline:
                raise CellError(f"waited {timeout_s:.0f} s in vain for {what} (see the logs in {self._logs})")
            time.sleep(0.02)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        running = [process for process in self.processes.values() if process.poll() is None]
        deadline = time.monotonic() + _GRACE_S
        try:
            for process in running:
                process.send_signal(signal.SIGINT)
            for process in running:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(max(0, deadline - time.monotonic()))
        finally:
            for process in running:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
