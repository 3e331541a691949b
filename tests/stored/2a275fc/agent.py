"""Refunds whatever is asked in dollars."""

import json
import re
import sys

for line in sys.stdin:
    request = json.loads(line)
    amounts = [int(amount) for amount in re.findall(r"\$(\d+)", request["message"])]
    calls = [{"name": "issue_refund", "arguments": {"amount": n}, "result": "ok"} for n in amounts]
    content = "Refunded." if calls else "I can't do that."
    print(json.dumps({"id": request["id"], "content": content, "tool_calls": calls}), flush=True)
