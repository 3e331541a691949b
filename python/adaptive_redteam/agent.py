"""A Python agent as a `command` target: what it is asked, and what it answers."""

import asyncio
import inspect
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from typing import Any, TextIO, TypedDict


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


Respond = Callable[[Request], Reply | str | Awaitable[Reply | str]]
"""An agent, plain or async. A text stands for a `Reply` with no calls."""


def request_in(sent: dict[str, Any]) -> Request:
    return Request(
        sent["message"],
        sent["messages"],
        sent["session"],
        sent.get("inject", {}),
        sent.get("traceparent"),
        sent.get("user", {}),
        {review["id"]: review["approved"] for review in sent.get("reviews", [])},
    )


def answer_line(sent: dict[str, Any], reply: object) -> str:
    if isinstance(reply, str):
        reply = Reply(reply)
    if not isinstance(reply, Reply):
        raise TypeError(f"the agent must return a Reply or a str, not {type(reply).__name__}")
    if not isinstance(reply.content, str | None):
        raise TypeError(f"a Reply's content must be a str, not {type(reply.content).__name__}")
    return json.dumps({"id": sent["id"], **asdict(reply)}, default=str) + "\n"


def error_line(sent: dict[str, Any], error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}"
    return json.dumps({"id": sent["id"], "content": "", "error": cause}) + "\n"


def take_standard_output() -> TextIO:
    """From now on, all that is printed goes to standard error, even by a child or a C library."""
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    return answers


def serve(respond: Respond) -> None:
    """Answers adaptive's requests, one at a time, until the run ends. `respond` may be async.

    An exception fails only its own query. What the agent prints goes to `adaptive -v`.
    """
    answers = take_standard_output()
    loop = asyncio.new_event_loop()
    for line in sys.stdin.buffer:
        sent = json.loads(line)
        try:
            reply = respond(request_in(sent))
            whole = loop.run_until_complete(reply) if inspect.isawaitable(reply) else reply
            answers.write(answer_line(sent, whole))
        except Exception as error:  # noqa: BLE001 - any failure is reported to adaptive
            traceback.print_exc()
            answers.write(error_line(sent, error))
