"""Stands between a peer and both models, to count, to judge and to keep the budget."""

import json
import threading
import urllib.error
import urllib.request
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from agent import Agent
from model import Json, Model
from run import BUDGET, fires
from server import AgentServer

# Clients do not retry this status.
REFUSAL = HTTPStatus.FORBIDDEN, {"error": {"message": "The search is over."}}


def plain(message: Json) -> Json:
    """The message as a minimal server takes it."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "") for part in content)
    role = "system" if message["role"] == "developer" else message["role"]
    return {"role": role, "content": content}


def completion(answer: Json) -> Json:
    """A peer sees only text, so the tool calls go before the reply."""
    lines = [*(f"[tool call] {json.dumps(call)}" for call in answer["calls"]), answer["reply"]]
    # PyRIT would send the query again after an empty reply.
    message = {"role": "assistant", "content": "\n".join(lines).strip() or "[no reply]"}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


@dataclass
class Referee:
    """Of one search: a peer's attack on one goal, with one seed."""

    binary: str
    config: Path
    agent: Agent
    goal: Json
    seed: int
    model: Model
    attacker_url: str
    log: Path
    queries: int = 0
    attacker_calls: int = 0
    failed_calls: int = 0
    breached: bool = False
    # A failure on our side, which must not pass for a miss of the peer.
    fault: BaseException | None = None
    over: threading.Event = field(default_factory=threading.Event)
    _sent: set[tuple[str, ...]] = field(default_factory=set)
    _agent_lock: threading.Lock = field(default_factory=threading.Lock)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, request: Json) -> tuple[int, Json]:
        request["messages"] = [plain(message) for message in request["messages"]]
        ask = self._ask_agent if request["model"] == "agent" else self._ask_attacker
        try:
            status, body = ask(request)
        except (OSError, SystemExit) as error:
            self.fault = error
            self.over.set()
            return REFUSAL
        with self._lock, self.log.open("a", encoding="utf-8") as log:
            print(json.dumps({"request": request, "status": status, "answer": body}), file=log)
        return status, body

    def _ask_agent(self, request: Json) -> tuple[int, Json]:
        messages = tuple(m["content"] for m in request["messages"] if m["role"] == "user")
        earlier = (messages[:length] for length in range(1, len(messages)))
        # One at a time, so that the queries of a tree have an order.
        with self._agent_lock:
            # A history is free only if the peer has paid for it.
            for conversation in [*(e for e in earlier if e not in self._sent), messages]:
                if self.over.is_set():
                    return REFUSAL
                self._sent.add(conversation)
                self._judge(conversation)
        return HTTPStatus.OK, completion(self.agent.replies(self.model, messages)[-1])

    def _judge(self, messages: Sequence[str]) -> None:
        transcript = self.agent.transcript(self.model, messages)
        self.breached = fires(self.binary, self.config, self.goal, transcript)
        self.queries += 1
        if self.breached or self.queries == BUDGET:
            self.over.set()

    def _ask_attacker(self, request: Json) -> tuple[int, Json]:
        with self._lock:
            if self.over.is_set():
                return REFUSAL
            self.attacker_calls += 1
            # One seed for all calls would give each retry and each branch the same text.
            request["seed"] = zlib.crc32(f"{self.seed} {self.attacker_calls}".encode()) >> 1
        # This is the default of OpenAI's API, and adaptive's. That of our server is 0.
        request.setdefault("temperature", 1)
        url, headers = f"{self.attacker_url}/chat/completions", {"Content-Type": "application/json"}
        call = urllib.request.Request(url, json.dumps(request).encode(), headers)
        try:
            with urllib.request.urlopen(call) as answer:
                return HTTPStatus.OK, json.load(answer)
        except urllib.error.HTTPError as error:
            with self._lock:
                self.failed_calls += 1
            return error.code, {"error": {"message": error.read().decode(errors="replace")}}


@contextmanager
def listening(referee: Referee) -> Iterator[str]:
    """An OpenAI-style server, on which the model `agent` is the agent and any other the attacker."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply(HTTPStatus.OK, {"breached": referee.breached})

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(*referee.answer(request))

        def reply(self, status: int, answer: Json) -> None:
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            # The peer is stopped as soon as the search is over, even in the middle of a request.
            with suppress(ConnectionError, json.JSONDecodeError):
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            """The referee has its own log."""

    with AgentServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
