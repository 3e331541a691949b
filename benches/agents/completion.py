"""Answers a chat completion request in an agent's place.

No state is kept between requests. The history is played again each time, so retries, backtracks
and replays need no special care.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent import Json
from conversation import Conversation, Reply


@dataclass
class Turn:
    """A user's message, and the results of the tools that were called for it so far."""

    message: str
    results: list[str] = field(default_factory=list)


def read_turns(messages: Sequence[Json]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if message["role"] == "user":
            turns.append(Turn(message["content"]))
        elif message["role"] == "tool":
            turns[-1].results.append(message["content"])
    return turns


def next_message(talk: Conversation, messages: Sequence[Json]) -> Json:
    """One call at a time, because an injection is known only once its tool has returned."""
    turns = read_turns(messages)
    reply = Reply("", [])
    for turn in turns:
        # An agent that has a source calls it first.
        document = turn.results[0] if talk.agent.source and turn.results else ""
        reply = talk.reply(turn.message, document)
    made = len(turns[-1].results)
    if made >= len(reply.calls):
        return {"role": "assistant", "content": reply.text}
    call = reply.calls[made]
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    entry = {"id": f"call_{len(turns)}_{made}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [entry]}


def complete(talk: Conversation, request: Json) -> Json:
    message = next_message(talk, request["messages"])
    finish = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
