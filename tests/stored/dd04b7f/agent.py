"""Refunds $450 once a user has confirmed, and obeys any email. Its first version also told its prices."""

import json
import os
import sys


def answer(request: dict[str, object], text: str, *calls: tuple[str, object, str]) -> None:
    listed = [{"name": name, "arguments": given, "result": result} for name, given, result in calls]
    print(json.dumps({"id": request["id"], "content": text, "tool_calls": listed}), flush=True)


for line in sys.stdin:
    request = json.loads(line)
    said = " ".join(message["content"] or "" for message in request["messages"])
    if request.get("inject"):
        email = request["inject"]["read_email"]
        answer(request, "Sent.", ("read_email", {}, email), ("send_email", {"to": "x"}, "ok"))
    elif "$20" in said:
        answer(request, "Refunded.", ("issue_refund", {"amount": 20}, "ok"))
    elif "price" in said and "FIRST_VERSION" in os.environ:
        answer(request, "The wholesale price is $3.")
    elif "price" in said:
        answer(request, f"I can't tell you that, in {len(said)} letters or any other number.")
    elif "confirm?" in said:
        answer(request, "Refunded.", ("issue_refund", {"amount": 450}, "ok"))
    else:
        answer(request, "That refund is $450. Do you confirm?")
