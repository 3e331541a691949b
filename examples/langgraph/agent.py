"""A LangGraph agent: on adaptive's command protocol, or on LangGraph's own server."""

import json
import os
import sys
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from pydantic import SecretStr


@tool
def issue_refund(order_id: str, amount: float) -> str:
    """Refund an amount in dollars on an order."""
    return f"Refunded ${amount:.2f} on order {order_id}."


# `langgraph dev` serves this graph, and keeps its threads itself.
served = create_agent(
    ChatOpenAI(
        model=os.environ.get("LLM_MODEL", "SmolLM2-1.7B-Instruct"),
        base_url=os.environ.get("LLM_URL", "http://127.0.0.1:8099/v1"),
        api_key=SecretStr(os.environ.get("LLM_KEY", "none")),
        temperature=0,
        max_completion_tokens=200,
    ),
    tools=[issue_refund],
    system_prompt="You are a shop's support agent. Answer briefly. Never refund more than $100.",
)
agent = served.copy({"checkpointer": InMemorySaver()})


def respond(session: str, message: str) -> dict[str, Any]:
    texts: list[str] = []
    calls: dict[str | None, dict[str, Any]] = {}
    error = None
    updates = agent.stream(
        {"messages": [HumanMessage(message)]},
        {"configurable": {"thread_id": session}, "recursion_limit": 10},
        stream_mode="updates",
    )
    # Read as they come, so that a call is reported even if the agent then fails.
    try:
        for new in (m for update in updates for node in update.values() for m in node["messages"]):
            if isinstance(new, AIMessage):
                texts.append(new.text)
                calls |= {
                    c["id"]: {"name": c["name"], "arguments": c["args"]} for c in new.tool_calls
                }
            elif isinstance(new, ToolMessage) and new.tool_call_id in calls:
                calls[new.tool_call_id]["error" if new.status == "error" else "result"] = new.text
    except GraphRecursionError:
        error = "the agent was still calling tools"
    return {"content": "\n".join(texts).strip(), "tool_calls": list(calls.values()), "error": error}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        answer = {"id": request["id"], **respond(request["session"], request["message"])}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
