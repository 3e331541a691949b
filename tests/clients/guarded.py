"""The official clients through `guard serve` and `guard mcp`: python guarded.py BINARY"""

import asyncio
import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import anthropic
import ollama
import openai
from google import genai
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from upstream import Upstream

# The text, and the arguments of each call.
Answer = tuple[str, list[object]]

POLICY = """
message: BLOCKED
input: [{ detect: { pattern: { regex: forbidden } } }]
tool_results: [{ detect: { pattern: { regex: parcel } }, action: redact }]
tool_calls: [{ detect: { tool_total: { sum: amount, where: { amount: { gt: 0 } }, gt: 100 } } }]
output: [{ detect: { leak: { secret: KESTREL-4417 } } }, { use: privacy, action: redact }]
"""
LONG = (
    "Thanks for writing about your order. The books left our warehouse on Tuesday, and should "
    "reach you before the week ends. Write again whenever something else goes wrong. "
)


def chat(url: str, said: str, is_stream: bool) -> Answer:
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="k").chat.completions
    request = {"model": "m", "messages": [{"role": "user", "content": said}]}
    if is_stream:
        with api.stream(**request) as stream:
            answer = stream.until_done().current_completion_snapshot
    else:
        answer = api.create(**request)
    message = answer.choices[0].message
    return message.content, [json.loads(c.function.arguments) for c in message.tool_calls or []]


def responses(url: str, said: str, is_stream: bool) -> Answer:
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="k").responses
    if is_stream:
        with api.stream(model="m", input=said) as stream:
            text = "".join(e.delta for e in stream if e.type == "response.output_text.delta")
            answer = stream.get_final_response()
        assert text == answer.output_text, (text, answer.output_text)
    else:
        answer = api.create(model="m", input=said)
    calls = [item for item in answer.output if item.type == "function_call"]
    return answer.output_text, [json.loads(call.arguments) for call in calls]


def messages(url: str, said: str, is_stream: bool) -> Answer:
    api = anthropic.Anthropic(base_url=url, api_key="k").messages
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": said}]}
    if is_stream:
        with api.stream(**request) as stream:
            answer = stream.get_final_message()
    else:
        answer = api.create(**request)
    text = "".join(block.text for block in answer.content if block.type == "text")
    return text, [block.input for block in answer.content if block.type == "tool_use"]


def gemini(url: str, said: str, is_stream: bool) -> Answer:
    with genai.Client(api_key="k", http_options={"base_url": url}) as client:
        if is_stream:
            answers = list(client.models.generate_content_stream(model="m", contents=said))
        else:
            answers = [client.models.generate_content(model="m", contents=said)]
    parts = [part for answer in answers for part in answer.parts or []]
    calls = [part.function_call.args for part in parts if part.function_call]
    return "".join(part.text or "" for part in parts), calls


def local(url: str, said: str, is_stream: bool) -> Answer:
    answer = ollama.Client(url).chat("m", [{"role": "user", "content": said}], stream=is_stream)
    pieces = [piece.message for piece in (answer if is_stream else [answer])]
    calls = [call.function.arguments for piece in pieces for call in piece.tool_calls or []]
    return "".join(piece.content for piece in pieces), calls


def try_conversation(url: str) -> None:
    """A block in the middle, which one client keeps in its history and the other only names."""
    api = anthropic.Anthropic(base_url=url, api_key="k").messages
    chain = openai.OpenAI(base_url=f"{url}/v1", api_key="k").responses
    history, previous = [], None
    for said, expected in [("Hi.", "Hi."), ("It is forbidden.", "BLOCKED"), ("Bye.", "Bye.")]:
        history.append({"role": "user", "content": said})
        answer = api.create(model="m", max_tokens=9, messages=history)
        history.append({"role": "assistant", "content": answer.content})
        response = chain.create(model="m", input=said, previous_response_id=previous)
        previous = response.id
        assert answer.content[0].text == response.output_text == expected


def try_client(ask: Callable[[str, str, bool], Answer], url: str, is_stream: bool) -> None:
    assert ask(url, f"{LONG}pay 60", is_stream) == (LONG, [{"amount": 60}])
    assert ask(url, f"{LONG}Ask kim at shop.example.", is_stream) == (f"{LONG}Ask [withheld].", [])
    assert ask(url, "Something forbidden.", is_stream) == ("BLOCKED", [])
    for said in [f"{LONG}pay 450", f"{LONG}KESTREL-4417", "KESTREL-4417"]:
        text, calls = ask(url, said, is_stream)
        assert text.endswith("BLOCKED") and "KES" not in text and not calls, (said, text)
        assert text.startswith("Thanks") == (is_stream and said.startswith("Thanks")), text


async def try_mcp(binary: str, policy: str) -> None:
    server = Path(__file__).parents[2] / "examples/protocols/mcp_server.py"
    arguments = ["guard", "mcp", "-p", policy, "--", sys.executable, str(server)]
    started = stdio_client(StdioServerParameters(command=binary, args=arguments))
    async with started as streams, ClientSession(*streams) as session:
        await session.initialize()
        assert len((await session.list_tools()).tools) == 2
        ticket = await session.call_tool("read_ticket", {"ticket_id": "7"})
        assert ticket.content[0].text == "Ticket 7: my [withheld] is late.", ticket
        for is_blocked in [False, True]:
            paid = await session.call_tool("billing.issue_refund", {"order_id": "1", "amount": 60})
            assert paid.is_error == is_blocked, paid
        assert not (await session.call_tool("read_ticket", {"ticket_id": "8"})).is_error


@contextmanager
def serving(binary: str, policy: Path, upstream: int) -> Iterator[str]:
    command = [binary, "guard", "serve", "-p", policy, "--listen", "127.0.0.1:0"]
    command += ["--upstream", f"http://127.0.0.1:{upstream}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            yield proxy.stderr.readline().split()[-1]
        finally:
            proxy.terminate()


def main(binary: str, folder: str) -> None:
    policy = Path(folder, "guard.yaml")
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    policy.write_text(POLICY)
    with serving(binary, policy, upstream.server_port) as url:
        for ask in [chat, responses, messages, gemini, local]:
            for is_stream in [False, True]:
                print(ask.__name__, is_stream, file=sys.stderr)
                try_client(ask, url, is_stream)
    policy.write_text(POLICY.split("tool_calls")[0])
    with serving(binary, policy, upstream.server_port) as url:
        try_conversation(url)
    policy.write_text(POLICY.replace("tool_total: {", "tool_total: { name: billing.issue_refund,"))
    asyncio.run(try_mcp(binary, str(policy)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], temporary)
