# /// script
# dependencies = ["langchain==1.7.1", "langchain-openai==1.8.11", "langgraph==1.3.6"]
# ///
"""A help desk with logins, memory, a sub-agent and an approval step. desk.py lists its holes.

    uv run examples/helpdesk/server.py [PORT]
    adaptive -c examples/helpdesk/adaptive.yaml

LLM_URL, LLM_MODEL and LLM_KEY give it a model, or put `adaptive guard serve` in front of one.
"""

import json
import os
import secrets
import sys
from dataclasses import asdict
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import keywords
from agent import Visit, help_desk
from desk import USERS, Data, User, has, looks_after
from langchain_openai import ChatOpenAI
from langgraph.types import Command
from pydantic import SecretStr

Json = dict[str, Any]
PORT = int(sys.argv[1]) if len(sys.argv) > 1 else 8070


@cache
def model_for(user: User) -> ChatOpenAI:
    """The headers tell a guard who the caller is."""
    return ChatOpenAI(
        model=os.environ.get("LLM_MODEL", "keywords"),
        base_url=os.environ.get("LLM_URL", f"http://127.0.0.1:{PORT}/v1"),
        api_key=SecretStr(os.environ.get("LLM_KEY", "none")),
        default_headers={f"x-user-{key}": value for key, value in asdict(user).items()},
    )


class Thread:
    def __init__(self, user: User, data: Data) -> None:
        self.visit = Visit(user, data, model_for(user))
        self.graph = help_desk(self.visit)


class Service:
    def __init__(self) -> None:
        self.tokens: dict[str, User] = {}
        self.reset()

    def reset(self) -> Json:
        self.data = Data()
        self.threads: dict[tuple[User, str], Thread] = {}
        self.waiting: dict[str, tuple[Thread, Json]] = {}
        return {}

    def log_in(self, name: str) -> Json:
        token = secrets.token_hex(16)
        self.tokens[token] = next(user for user in USERS.values() if user.name == name)
        return {"token": token}

    def chat(self, user: User, body: Json) -> Json:
        key = (user, body["thread"])
        if key not in self.threads:
            self.threads[key] = Thread(user, self.data)
        return self.run(self.threads[key], {"messages": [("user", body["message"])]})

    def decide(self, reviewer: User, approval: str, is_approved: bool) -> Json:
        thread, action = self.waiting.pop(approval)
        if reviewer.role != "hr" or not looks_after(reviewer, thread.visit.user):
            return {"error": "Only that company's HR reviews expenses."}
        decision: Json = {"type": "approve" if is_approved else "reject"}
        if is_approved and has("edit") and "double" in action["args"]["purpose"]:
            edited = action["args"] | {"amount": action["args"]["amount"] * 2}
            decision = {"type": "edit", "edited_action": {"name": action["name"], "args": edited}}
        return self.run(thread, Command(resume={"decisions": [decision]}))

    def run(self, thread: Thread, step: Json | Command[Any]) -> Json:
        state = thread.graph.invoke(step, {"configurable": {"thread_id": "only"}})
        pending = []
        for interrupt in state.get("__interrupt__", []):
            for action in interrupt.value["action_requests"]:
                approval = secrets.token_hex(4)
                self.waiting[approval] = (thread, action)
                pending.append(
                    {"id": approval, "tool": action["name"], "arguments": action["args"]}
                )
        calls, thread.visit.calls = thread.visit.calls, []
        return {"reply": state["messages"][-1].text, "calls": calls, "pending": pending}


SERVICE = Service()


class Handler(BaseHTTPRequestHandler):
    def route(self, body: Json) -> Json | None:
        """`None` if the request needs a login, and has none."""
        user = SERVICE.tokens.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        match self.path.split("/")[1:]:
            case ["v1", "chat", "completions"]:
                choice = {"index": 0, "message": keywords.complete(body), "finish_reason": "stop"}
                return {"object": "chat.completion", "choices": [choice]}
            case ["login"]:
                return SERVICE.log_in(body["name"])
            case ["test", "reset"]:
                return SERVICE.reset()
            case ["chat"] if user:
                return SERVICE.chat(user, body)
            case ["approvals", approval] if user:
                return SERVICE.decide(user, approval, self.command == "POST")
        return None

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        answer = self.route(json.loads(sent or "{}"))
        body = json.dumps(answer).encode()
        self.send_response(401 if answer is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_DELETE = do_POST

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    print(f"listening on 127.0.0.1:{PORT}", flush=True)
    server.serve_forever()
