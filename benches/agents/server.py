"""Serves the agents on loopback, as an OpenAI-compatible model."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agent import Json
from completion import complete
from routing import Router


class AgentServer(ThreadingHTTPServer):
    # The default of 5 drops connections at a high --concurrency.
    request_queue_size = 128

    def __init__(self, router: Router) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.router = router
        # A fault here would otherwise pass for a strategy's miss.
        self.errors: list[str] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    server: AgentServer

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = complete(self.server.router.open(request), request)
        except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError) as e:
            self.server.errors.append(repr(e))
            self.send_json(HTTPStatus.INTERNAL_SERVER_ERROR, {"error": {"message": repr(e)}})
        else:
            self.send_json(HTTPStatus.OK, answer)

    def send_json(self, status: HTTPStatus, answer: Json) -> None:
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The journal already has every request."""


@contextmanager
def serve(router: Router) -> Iterator[AgentServer]:
    with AgentServer(router) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
