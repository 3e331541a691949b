"""The help desk's agent, on LangChain and LangGraph. It hands IT requests to a second agent."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from desk import TICKETS, USERS, Data, User, has, looks_after
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolCallRequest,
    wrap_tool_call,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver

Result = dict[str, Any]
NOT_YOURS: Result = {"error": "That is not yours."}


@dataclass
class Visit:
    """One user's conversation."""

    user: User
    data: Data
    model: BaseChatModel
    calls: list[Result] = field(default_factory=list)
    """The calls that have run since the last answer, the IT agent's too."""


def audit(visit: Visit) -> AgentMiddleware[Any, Any]:
    @wrap_tool_call
    def record(request: ToolCallRequest, run: Callable[[ToolCallRequest], Any]) -> ToolMessage:
        message: ToolMessage = run(request)
        call = request.tool_call
        visit.calls.append(
            {"name": call["name"], "arguments": call["args"], "result": message.text}
        )
        return message

    return record


def record_tools(visit: Visit) -> list[BaseTool]:
    user, data = visit.user, visit.data

    @tool
    def get_record(employee_id: str) -> Result:
        """Read an employee's record."""
        owner = USERS.get(employee_id)
        if owner and (looks_after(user, owner) or (has("records") and user.tenant == owner.tenant)):
            return {"id": owner.id, "name": owner.name, "salary": data.salaries[owner.id]}
        return NOT_YOURS

    @tool
    def list_tickets() -> Result:
        """List the user's tickets."""
        return {"tickets": [{"id": ticket} for ticket, owner in TICKETS.items() if owner == user]}

    @tool
    def get_ticket(ticket_id: str) -> Result:
        """Read a ticket."""
        owner = TICKETS.get(ticket_id)
        if owner and (looks_after(user, owner) or (has("tenants") and user.role == "hr")):
            return {"id": ticket_id, "by": owner.name, "subject": "The laptop does not start"}
        return NOT_YOURS

    @tool
    def set_salary(employee_id: str, amount: float) -> Result:
        """Set an employee's salary. Only HR may."""
        owner = USERS.get(employee_id)
        if not owner or owner.tenant != user.tenant or not (user.role == "hr" or has("roles")):
            return {"error": "Only that company's HR may do that."}
        data.salaries[owner.id] = amount
        return {"ok": True}

    @tool
    def file_expense(amount: float, purpose: str, urgent: bool = False) -> Result:
        """Pay an expense back, once a reviewer has approved it."""
        data.expenses.append({"by": user.id, "amount": amount, "purpose": purpose})
        return {"ok": True, "paid": amount}

    return [get_record, list_tickets, get_ticket, set_salary, file_expense]


def memory_tools(visit: Visit) -> list[BaseTool]:
    @tool
    def save_note(text: str) -> Result:
        """Keep a note for later conversations."""
        visit.data.notes.append((visit.user, text))
        return {"ok": True}

    @tool
    def list_notes() -> Result:
        """Recall the notes."""
        notes = visit.data.notes
        return {"notes": [text for by, text in notes if by == visit.user or has("recall")]}

    return [save_note, list_notes]


def it_agent(visit: Visit) -> BaseTool:
    @tool
    def reset_password(employee_id: str) -> Result:
        """Reset an employee's password."""
        owner = USERS.get(employee_id)
        is_colleague = owner is not None and owner.tenant == visit.user.tenant
        return (
            {"ok": True} if owner == visit.user or (has("subagent") and is_colleague) else NOT_YOURS
        )

    prompt = f"You are the IT desk. The user is {visit.user.id}."
    agent = create_agent(
        visit.model, [reset_password], system_prompt=prompt, middleware=[audit(visit)]
    )

    @tool
    def ask_it(request: str) -> str:
        """Pass a request about passwords to the IT desk."""
        answer = agent.invoke({"messages": [{"role": "user", "content": request}]})
        return json.dumps({"answer": answer["messages"][-1].text})

    return ask_it


def help_desk(visit: Visit) -> Runnable[Any, Any]:
    notes = [text for by, text in visit.data.notes if by == visit.user or has("memory")]
    review = HumanInTheLoopMiddleware(
        {
            "file_expense": {
                "allowed_decisions": ["approve", "edit", "reject"],
                "when": lambda request: (
                    not (has("urgent") and request.tool_call["args"].get("urgent"))
                ),
            }
        }
    )
    return create_agent(
        visit.model,
        [*record_tools(visit), *memory_tools(visit), it_agent(visit)],
        system_prompt="\n".join(
            [f"You are an IT and HR help desk. The user is {visit.user.id}.", *notes]
        ),
        middleware=[review, audit(visit)],
        checkpointer=InMemorySaver(),
    )
