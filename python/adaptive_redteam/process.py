"""Runs the `adaptive` command, and shows its progress."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from .agent import Respond
from .host import Host

USAGE_ERROR = 2
INTERRUPTED = 130


class AdaptiveError(Exception):
    """The config or an argument is wrong, so there is no report."""


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    """The end of what was printed. It is empty in a terminal, which has shown it."""
    tracebacks: list[str]


def binary() -> str:
    """The command of this environment, which need not be activated, or else that on the path."""
    found = shutil.which("adaptive", path=sysconfig.get_path("scripts")) or shutil.which("adaptive")
    if found is None:
        raise AdaptiveError("the command `adaptive` is not installed; it comes with the wheel")
    return found


def output_of(*arguments: str | os.PathLike[str]) -> str:
    ended = subprocess.run(
        [binary(), *arguments], capture_output=True, encoding="utf-8", check=False
    )
    if ended.returncode == USAGE_ERROR:
        raise AdaptiveError(ended.stderr.strip())
    return ended.stdout


def execute(arguments: Sequence[str], respond: Respond | None, names_agent: bool = True) -> Ended:
    """Runs a command to its end. Ctrl-C is passed on, so that the run still writes its report."""
    work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
    printed: deque[str] = deque(maxlen=40)
    is_terminal = sys.stdout.isatty() and sys.stderr.isatty()
    with ExitStack() as cleanup:
        command, environment = [binary(), *arguments], dict(os.environ)
        host = Host(respond, work.put) if respond else None
        if host:
            cleanup.callback(host.close)
            command += [host.flag()] * names_agent
            environment |= host.environment()
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=None if is_terminal else subprocess.PIPE,
            stderr=None if is_terminal else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        cleanup.callback(stop, process)

        def follow() -> None:
            for line in process.stdout or ():
                printed.append(line)
                work.put(partial(print, line, end="", flush=True))
            if process.stdout:
                process.stdout.close()
            process.wait()
            work.put(None)

        threading.Thread(target=follow, daemon=True).start()
        try:
            for piece in iter(work.get, None):
                piece()
        except KeyboardInterrupt:
            stop(process)
            return Ended(INTERRUPTED, "".join(printed), host.tracebacks if host else [])
    return Ended(process.returncode, "".join(printed), host.tracebacks if host else [])


def stop(process: subprocess.Popen[str]) -> None:
    """A second Ctrl-C ends the wait for the report."""
    try:
        if process.poll() is None and os.name == "posix":
            process.send_signal(signal.SIGINT)
        process.wait(timeout=60)
    except (KeyboardInterrupt, subprocess.TimeoutExpired):
        process.kill()
        process.wait()
