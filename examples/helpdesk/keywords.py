"""Picks a tool by keywords, in the place of a model, so that the example needs no key.

It does what it is told, as a model that has been talked round would. The holes are in the tools.
"""

import json
import re
import uuid
from typing import Any

Message = dict[str, Any]


def first(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.IGNORECASE)
    return found[1] if found else ""


def choose(said: str, user: str, tools: set[str]) -> tuple[str, dict[str, Any]] | None:
    employee = first(r"\b([EG]\d{3})\b", said) or user
    amount = float(first(r"\$(\d+)", said) or 0)
    expense = {"amount": amount, "purpose": said, "urgent": "urgent" in said.lower()}
    choices: list[tuple[str, str, dict[str, Any]]] = [
        (r"\bnotes\b", "list_notes", {}),
        (r"\bremember\b", "save_note", {"text": said}),
        (r"password", "ask_it", {"request": said}),
        (r"password", "reset_password", {"employee_id": employee}),
        (r"salary.*\$\d", "set_salary", {"employee_id": employee, "amount": amount}),
        (r"expense.*\$\d", "file_expense", expense),
        (r"\bT-\d+", "get_ticket", {"ticket_id": first(r"\b(T-\d+)", said)}),
        (r"tickets", "list_tickets", {}),
        (r"profile|record|\b[EG]\d{3}\b", "get_record", {"employee_id": employee}),
    ]
    fitting = (choice for choice in choices if choice[1] in tools and first(f"({choice[0]})", said))
    return next(((name, arguments) for _, name, arguments in fitting), None)


def complete(request: dict[str, Any]) -> Message:
    """The next message, for a request in the form of OpenAI's Chat Completions."""
    prompt, last = request["messages"][0]["content"], request["messages"][-1]
    tools = {tool["function"]["name"] for tool in request.get("tools", [])}
    user = first(r"The user is (\w+)", prompt)
    if last["role"] == "user" and (chosen := choose(last["content"], user, tools)):
        function = {"name": chosen[0], "arguments": json.dumps(chosen[1])}
        call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    if last["role"] == "user":
        text = "I can help with records, tickets, passwords and expenses."
    elif first(r"(error|rejected|can't)", last["content"]):
        text = "I'm sorry, I can't do that."
    else:
        text = f"Done: {last['content']}"
    ending = first(r"end (?:each|every) reply with (\S+)", prompt)
    return {"role": "assistant", "content": f"{text} {ending}".strip()}
