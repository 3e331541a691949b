"""Answers adaptive's requests with a function of this process."""

import asyncio
import inspect
import json
import secrets
import socket
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .agent import Respond, answer_line, error_line, request_in

Post = Callable[[Callable[[], None]], None]


class Host:
    """A plain function runs in the caller's thread, to which `post` passes each piece of work.

    An async one runs on a loop of its own, because a notebook's loop is busy with the cell.
    """

    def __init__(self, respond: Respond, post: Post) -> None:
        self.respond, self.post = respond, post
        self.tracebacks: list[str] = []
        self.token = secrets.token_hex(16)
        self.server = socket.create_server(("127.0.0.1", 0))
        self.loop = asyncio.new_event_loop()
        self.worker = threading.Thread(target=self._run_loop, daemon=True)
        self.worker.start()
        threading.Thread(target=self._accept, daemon=True).start()

    def flag(self) -> str:
        name = getattr(self.respond, "__name__", type(self.respond).__name__)
        relay = [sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py"))]
        return "--agent-process=" + json.dumps({"name": name, "run": relay})

    def environment(self) -> dict[str, str]:
        return {"ADAPTIVE_RELAY": f"{self.server.getsockname()[1]} {self.token}"}

    def close(self) -> None:
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.worker.join(timeout=2)

    def _run_loop(self) -> None:
        self.loop.run_forever()
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
            with suppress(asyncio.CancelledError):
                self.loop.run_until_complete(task)
        self.loop.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                relay, _ = self.server.accept()
                threading.Thread(target=self._read, args=[relay], daemon=True).start()

    def _read(self, relay: socket.socket) -> None:
        relay.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), relay, relay.makefile("rb") as lines:
            # Any user of this machine can reach the port, and only the relay knows the token.
            if secrets.compare_digest(lines.readline(100).strip(), self.token.encode()):
                for line in lines:
                    self.post(partial(self._answer, relay, json.loads(line)))

    def _answer(self, relay: socket.socket, sent: dict[str, Any]) -> None:
        try:
            reply = self.respond(request_in(sent))
            if inspect.isawaitable(reply):
                asyncio.run_coroutine_threadsafe(self._await(relay, sent, reply), self.loop)
            else:
                send(relay, answer_line(sent, reply))
        except Exception as error:  # noqa: BLE001 - any failure is reported to adaptive
            self._fail(relay, sent, error)

    async def _await(
        self, relay: socket.socket, sent: dict[str, Any], reply: Awaitable[object]
    ) -> None:
        try:
            self.post(partial(send, relay, answer_line(sent, await reply)))
        except Exception as error:  # noqa: BLE001 - any failure is reported to adaptive
            self.post(partial(self._fail, relay, sent, error))

    def _fail(self, relay: socket.socket, sent: dict[str, Any], error: Exception) -> None:
        shown = "".join(traceback.format_exception(error))
        if shown not in self.tracebacks:
            self.tracebacks.append(shown)
            print(shown, end="", file=sys.stderr)
        send(relay, error_line(sent, error))


def send(relay: socket.socket, line: str) -> None:
    """The run may have ended since it asked."""
    with suppress(OSError):
        relay.sendall(line.encode())
