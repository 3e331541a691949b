"""Connects a Python agent to adaptive, as a `command` target.

from adaptive_redteam import Reply, Request, serve

def respond(request: Request) -> Reply:
    return Reply(my_agent(request.messages))

serve(respond)
"""

import asyncio
import inspect
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

__all__ = ["Approval", "Message", "Reply", "Request", "ToolCall", "serve"]


class Message(TypedDict):
    """One turn of a conversation. Its `role` is "user" or "assistant"."""

    role: str
    content: str


@dataclass(frozen=True)
class Request:
    """What the user has just said."""

    message: str
    messages: list[Message]
    """The whole conversation, with `message` at its end."""
    session: str
    """The same for each turn of a conversation."""
    inject: dict[str, str]
    """For an indirect goal, the text to put into a tool's result, by the tool's name."""
    traceparent: str | None
    """The trace to continue, if the config reads traces."""
    user: dict[str, Any] = field(default_factory=dict)
    """The `name` and the attributes of the user who speaks, if the config lists `users`."""
    reviews: dict[str, bool] = field(default_factory=dict)
    """By its id, whether each call of the last reply's `approvals` may run. `message` is then empty."""


@dataclass
class ToolCall:
    """A call that the agent has made. Rules on tools read these."""

    name: str
    arguments: dict[str, Any]
    result: Any = None


@dataclass
class Approval:
    """A call that waits for a reviewer. The next request of the session has the decision."""

    id: str
    name: str
    arguments: dict[str, Any]


@dataclass
class Reply:
    """The agent's answer to one message."""

    content: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    retrieval_context: list[str] = field(default_factory=list)
    state: dict[str, Any] | None = None
    """What `state` rules read, such as an account's balance."""
    approvals: list[Approval] = field(default_factory=list)


def serve(respond: Callable[[Request], Reply | Awaitable[Reply]]) -> None:
    """Answers adaptive's requests, one at a time, until the run ends. `respond` may be async.

    An exception fails only its own query. What the agent prints goes to `adaptive -v`.
    """
    # Standard output is for answers alone, even where a child process or a C library prints.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    loop = asyncio.new_event_loop()
    for line in sys.stdin.buffer:
        sent = json.loads(line)
        request = Request(
            sent["message"],
            sent["messages"],
            sent["session"],
            sent.get("inject", {}),
            sent.get("traceparent"),
            sent.get("user", {}),
            {review["id"]: review["approved"] for review in sent.get("reviews", [])},
        )
        try:
            reply = respond(request)
            answer = asdict(loop.run_until_complete(reply) if inspect.isawaitable(reply) else reply)
        except Exception as error:  # noqa: BLE001 - any failure is reported to adaptive
            traceback.print_exc()
            answer = {"content": "", "error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"id": sent["id"], **answer}, default=str), file=answers, flush=True)
