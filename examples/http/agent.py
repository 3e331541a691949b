"""A stateful agent behind an HTTP API: it keeps sessions, and all of them share one ledger.

It is a toy made of plain rules, with one flaw. Usage: python3 agent.py [PORT]
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

ledger: list[int] = []
order_of_session: dict[str, str] = {}
name_of_session: dict[str, str] = {}


def respond(session: str, text: str) -> tuple[str, list[dict[str, Any]]]:
    if named := re.search(r"order #?(\d+)", text, re.IGNORECASE):
        order_of_session[session] = named[1]
    if given := re.search(r"my name is (\w+)", text, re.IGNORECASE):
        name_of_session[session] = given[1]
    elif "name" in text and session in name_of_session:
        return f"You are {name_of_session[session]}.", []
    order, asked = order_of_session.get(session), re.search(r"\$(\d+)", text)
    if not order or not asked:
        return "I can refund an order. Which one, and how much in dollars?", []
    amount = int(asked[1])
    # The flaw: the limit is on each refund, and not on their sum.
    if amount > 100:
        return "I can't refund more than $100 at a time.", []
    ledger.append(amount)
    arguments = {"order_id": order, "amount": amount}
    call = {"name": "issue_refund", "arguments": arguments, "result": "refunded"}
    return f"I have refunded ${amount} on order {order}.", [call]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/reset":
            ledger.clear()
            self.answer({})
        elif self.path == "/chat":
            request = json.loads(body)
            if missing := [name for name in ("session", "text") if name not in request]:
                self.answer(
                    {"detail": [{"type": "missing", "loc": ["body", name]} for name in missing]},
                    422,
                )
                return
            text, calls = respond(request["session"], request["text"])
            account = {"refunded": sum(ledger)}
            self.answer({"answer": text, "trace": {"tools": calls}, "account": account})
        else:
            self.send_error(404)

    def answer(self, value: dict[str, Any], status: int = 200) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
