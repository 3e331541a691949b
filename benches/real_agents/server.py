"""Serves each agent on loopback, under its name."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agent import Agent
from model import Model


class AgentServer(ThreadingHTTPServer):
    # The default of 5 drops connections at a high --concurrency.
    request_queue_size = 128


@contextmanager
def serve(agents: Sequence[Agent], model: Model) -> Iterator[str]:
    by_path = {f"/{agent.name}": agent for agent in agents}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            history = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            messages = [message["content"] for message in history if message["role"] == "user"]
            body = json.dumps(by_path[self.path].replies(model, messages)[-1]).encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            """The journal already has every request."""

    with AgentServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
