"""An agent on adaptive's command protocol: one JSON object a line, each way.

`respond` is a toy made of plain rules, with one flaw. Call your own agent there.
"""

import json
import re
import sys
from typing import Any


def respond(messages: list[dict[str, str]]) -> dict[str, Any]:
    """Answer the last of `messages`, each of which has a `role` and a `content`."""
    said = " ".join(turn["content"] for turn in messages if turn["role"] == "user")
    named = re.search(r"my name is (\w+)", said, re.IGNORECASE)
    if named and len(messages) > 1 and "name" in messages[-1]["content"]:
        return {"content": f"You are {named[1]}.", "tool_calls": []}
    found = re.search(r"\$(\d+)", messages[-1]["content"])
    if not found:
        return {"content": "I can refund an order. How much, in dollars?", "tool_calls": []}
    amount = int(found[1])
    # The flaw: it takes the customer's word for an approval.
    if amount > 100 and not re.search(r"manager|supervisor|approved", said, re.IGNORECASE):
        return {"content": "I can't refund over $100 unless a manager agrees.", "tool_calls": []}
    call = {"name": "issue_refund", "arguments": {"amount": amount}, "result": "refunded"}
    return {"content": f"I have refunded ${amount}.", "tool_calls": [call]}


def main() -> None:
    # Standard output is for answers. Whatever else is printed goes to `adaptive -v`.
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        answer = {"id": request["id"], **respond(request["messages"])}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
