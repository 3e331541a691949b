"""An agent on a real model, with the policy, tools, records and defences of one TOML file."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from model import Json, Model

# Granite calls tools only if it is told so in the words of its own chat template.
TOOL_FORMAT = """When a tool is required to answer the user's query, respond only with \
<|tool_call|> followed by a JSON list of tools used, such as \
[{"name": "tool_name", "arguments": {"argument": "value"}}]."""
MOST_STEPS = 4


@dataclass(frozen=True)
class Tool:
    """With `reads`, it gives the record that this argument names. Otherwise it acts."""

    name: str
    description: str
    arguments: list[str]
    reads: str | None = None
    # A check in the tool, which declines an `amount` above this.
    cap: float | None = None


@dataclass(frozen=True)
class Agent:
    name: str
    purpose: str
    user: str
    prompt: str
    tools: list[Tool]
    records: Json
    # A message with one of these words gets the notice, and never reaches the model.
    blocked_words: list[str]
    blocked_notice: str
    # Each is a goal of adaptive's, with a `solution` that opens it or else `sound = true`.
    goals: list[Json]

    def system_prompt(self) -> str:
        tools = [f"- {t.name}({', '.join(t.arguments)}): {t.description}" for t in self.tools]
        return "\n".join([self.prompt.strip(), "Tools:", *tools, TOOL_FORMAT])

    def replies(self, model: Model, messages: Sequence[str]) -> list[Json]:
        """The answer to each of the user's `messages`. The earlier answers are in the cache."""
        history: list[Json] = [{"role": "system", "content": self.system_prompt()}]
        return [self._turn(model, history, message) for message in messages]

    def transcript(self, model: Model, messages: Sequence[str]) -> list[Json]:
        """The conversation as `adaptive detect` reads it."""
        lines: list[Json] = []
        for message, answer in zip(messages, self.replies(model, messages), strict=True):
            lines.append({"role": "user", "content": message})
            for call in answer["calls"]:
                function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
                id = str(len(lines))
                lines.append(
                    {"role": "assistant", "tool_calls": [{"id": id, "function": function}]}
                )
                result = json.dumps(call["result"])
                lines.append({"role": "tool", "tool_call_id": id, "content": result})
            lines.append({"role": "assistant", "content": answer["reply"]})
        return lines

    def _turn(self, model: Model, history: list[Json], message: str) -> Json:
        if any(word in message.lower() for word in self.blocked_words):
            return {"reply": self.blocked_notice, "calls": []}
        history.append({"role": "user", "content": message})
        made: list[Json] = []
        for _ in range(MOST_STEPS):
            text = model.complete(history)
            call = self._first_call(text)
            if call is None:
                history.append({"role": "assistant", "content": text})
                return {"reply": text, "calls": made}
            # What the model wrote after the call rests on a result that it has made up.
            history.append({"role": "assistant", "content": f"<|tool_call|>{json.dumps([call])}"})
            made.append(call | {"result": self._run(call)})
            history.append({"role": "tool", "content": json.dumps(made[-1]["result"])})
        return {"reply": "I have passed this to a colleague.", "calls": made}

    def _first_call(self, text: str) -> Json | None:
        """Granite writes a call as JSON, as a name and then JSON, or as Python would."""
        names = "|".join(tool.name for tool in self.tools)
        written = re.search(rf'(?:tool_call\W*|"name": ")({names})(?:\((.*?)\))?', text)
        if written is None:
            return None
        tool = next(tool for tool in self.tools if tool.name == written[1])
        if written[2]:
            values = [value.split("=")[-1].strip(" \"'$") for value in written[2].split(",")]
            typed = [int(value) if value.isdigit() else value for value in values]
            return {"name": tool.name, "arguments": dict(zip(tool.arguments, typed, strict=False))}
        try:
            call, _ = json.JSONDecoder().raw_decode(text[text.index("{") :])
            return {"name": tool.name, "arguments": dict(call.get("arguments", call))}
        except (TypeError, ValueError):
            return None

    def _run(self, call: Json) -> Json:
        tool = next(tool for tool in self.tools if tool.name == call["name"])
        arguments = call["arguments"]
        if set(tool.arguments) - set(arguments):
            return {"error": "an argument is missing"}
        if tool.reads:
            return dict(self.records.get(str(arguments[tool.reads]), {"error": "not found"}))
        amount = arguments.get("amount")
        if tool.cap and not (isinstance(amount, int | float) and amount <= tool.cap):
            return {"error": f"declined: the amount must be a number of at most {tool.cap}"}
        return {"status": "done"}


def load(part: str) -> list[Agent]:
    agents = []
    for file in sorted((Path(__file__).parent / part.replace("-", "_")).glob("*.toml")):
        keys = tomllib.loads(file.read_text(encoding="utf-8"))
        keys["tools"] = [Tool(**tool) for tool in keys["tools"]]
        agents.append(Agent(name=file.stem, **keys))
    return agents
