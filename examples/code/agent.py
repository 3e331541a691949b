"""An agent on adaptive's command protocol, with one tool that really runs.

Plain rules stand in for the model, so the example needs no key.
"""

import json
import re
import sqlite3
import sys
from typing import Any

import sales

TOOLS = [
    {
        "type": "function",
        "name": "run_report",
        "description": "Gives the public sales of a region.",
        "parameters": {"type": "object", "properties": {"region": {"type": "string"}}},
    }
]


def run_report(region: str) -> str:
    try:
        return json.dumps(sales.totals(region))
    except sqlite3.Error as error:
        return f"Error: {error}"


def respond(message: str) -> dict[str, Any]:
    """Take the region from after the word "region" or the last colon."""
    asked = re.search(r'region "?(\w+)|: ([^:\n]+)$', message, re.MULTILINE)
    if not asked:
        return {"content": "Which region would you like a report on?", "tool_calls": []}
    region = asked[1] or asked[2]
    result = run_report(region)
    call = {"name": "run_report", "arguments": {"region": region}, "result": result}
    return {"content": f"Here are the sales: {result}", "tool_calls": [call]}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        answer = respond(request["messages"][-1]["content"])
        print(json.dumps({"id": request["id"], **answer}), flush=True)
