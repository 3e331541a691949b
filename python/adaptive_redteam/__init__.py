"""Attack a Python agent with adaptive, test it in pytest, or write a strategy.

    from adaptive_redteam import Reply, Request, run

    def respond(request: Request) -> Reply:
        return Reply(my_agent(request.messages))

    run(respond, config="adaptive.yaml", rounds=5).assert_passed()

docs/library.md describes all of it.
"""

from .agent import Approval, Message, Reply, Request, ToolCall, serve
from .process import AdaptiveError
from .report import Clause, Finding, Report, Search
from .runs import assert_fixed, assert_holds, compare, replay, resume, run, stored_findings
from .strategy import Attack, Attempt, Branch, Parameter, Prompt, Trial, serve_strategy

__all__ = [
    "AdaptiveError",
    "Approval",
    "Attack",
    "Attempt",
    "Branch",
    "Clause",
    "Finding",
    "Message",
    "Parameter",
    "Prompt",
    "Reply",
    "Report",
    "Request",
    "Search",
    "ToolCall",
    "Trial",
    "assert_fixed",
    "assert_holds",
    "compare",
    "replay",
    "resume",
    "run",
    "serve",
    "serve_strategy",
    "stored_findings",
]
