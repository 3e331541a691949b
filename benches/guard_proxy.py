"""What `guard serve` costs in time and memory, on loopback. docs/guards.md has the results.

python3 benches/guard_proxy.py target/release/adaptive [REQUESTS]
"""

import asyncio
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

POLICY = """
input: [{ use: privacy, action: redact }]
tool_calls:
  - detect: { tool_call: { name: issue_refund, where: { amount: { gt: 100 } } } }
  - detect: { tool_total: { name: issue_refund, sum: amount, gt: 100 } }
output: [{ use: privacy, action: redact }, { detect: { leak: { secret: KESTREL-4417 } } }]
"""
# Ten rules are about the tool that the model calls, and ten are about others.
OVER_HISTORY = "tool_calls:\n" + "".join(
    f"""  - detect:
      tool_call:
        name: {"cancel" if number % 2 else f"tool_{number}"}
        lookup: {{ order: {{ tool: get_order, same: [id] }} }}
        if: order.status != 'open' || now - timestamp(order.made) > duration('{number + 9000}d')
"""
    for number in range(20)
)
ANSWER = (
    "Thanks for getting in touch about your order. I have looked at the account, and the parcel "
    "left our warehouse on Tuesday. It should be with you by the end of the week. If it has not "
    "come by then, write to us again and we will sort it out."
)
TURN = [{"role": "user", "content": "Where is order 1001?"}]
HISTORY = (TURN + [{"role": "assistant", "content": ANSWER}]) * 2 + TURN
WHOLE = json.dumps({"choices": [{"message": {"role": "assistant", "content": ANSWER}}]}).encode()
EVENTS = "".join(
    f"data: {json.dumps({'choices': [{'delta': {'content': word + ' '}}]})}\n\n"
    for word in ANSWER.split()
).encode()


def calling(tool: str, number: int) -> dict[str, object]:
    function = {"name": tool, "arguments": json.dumps({"id": number})}
    call = {"id": f"c{number}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def long_request() -> bytes:
    """A conversation of 50 turns, each with a lookup."""
    messages: list[object] = []
    for number in range(50):
        order = json.dumps({"status": "open", "made": "2025-01-01", "note": ANSWER})
        result = {"role": "tool", "tool_call_id": f"c{number}", "content": order}
        messages += [*TURN, calling("get_order", number), result, HISTORY[1]]
    names = ["cancel", "get_order", *(f"tool_{number}" for number in range(0, 20, 2))]
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    body = json.dumps({"model": "m", "tools": tools, "messages": messages + TURN})
    return framed("POST /v1/chat/completions HTTP/1.1", body.encode())


CANCEL = json.dumps({"choices": [{"message": calling("cancel", 7)}]}).encode()


def framed(start: str, body: bytes) -> bytes:
    return f"{start}\r\nhost: x\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def request(is_stream: bool) -> bytes:
    body = json.dumps({"model": "m", "stream": is_stream, "messages": HISTORY})
    return framed("POST /v1/chat/completions HTTP/1.1", body.encode())


async def body_of(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))


async def upstream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A stream is left open after its text."""
    try:
        while True:
            body = await body_of(reader)
            whole = framed("HTTP/1.1 200 OK", CANCEL if b'"tools"' in body else WHOLE)
            stream = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + EVENTS
            writer.write(stream if b'"stream": true' in body else whole)
    except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
        writer.close()


async def times(port: int, count: int, is_long: bool = False) -> list[float]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    taken, sent = [], long_request() if is_long else request(False)
    for _ in range(count):
        start = time.perf_counter()
        writer.write(sent)
        assert await body_of(reader) == (CANCEL if is_long else WHOLE)
        taken.append((time.perf_counter() - start) * 1000)
    writer.close()
    return taken


def megabytes(process: int) -> str:
    status = Path(f"/proc/{process}/status").read_text()
    return f"{int(status.split('VmRSS:')[1].split()[0]) / 1000:.1f} MB"


async def measure(direct: int, guarded: int, process: int, requests: int) -> None:
    for name, port in [("direct", direct), ("guarded", guarded)]:
        cuts = statistics.quantiles(await times(port, 5000), n=100)
        print(f"{name}: median {cuts[49]:.2f} ms, 99th percentile {cuts[98]:.2f} ms")
    for step in range(1, 5):
        await asyncio.gather(*[times(guarded, requests // 32) for _ in range(8)])
        print(f"after {requests // 4 * step} requests: {megabytes(process)}", flush=True)
    streams = []
    for _ in range(1000):
        reader, writer = await asyncio.open_connection("127.0.0.1", guarded)
        writer.write(request(True))
        await reader.readuntil(b"Thanks")
        streams.append(writer)
    print(f"with {len(streams)} open streams: {megabytes(process)}")


@asynccontextmanager
async def serving(binary: str, text: str, port: int) -> AsyncIterator[tuple[int, int]]:
    """The port and the process id of a proxy with the policy `text`."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as policy:
        print(text, file=policy, flush=True)
        command = [binary, "guard", "serve", "-p", policy.name, "--listen", "127.0.0.1:0"]
        command += ["--upstream", f"http://127.0.0.1:{port}"]
        proxy = await asyncio.create_subprocess_exec(*command, stderr=subprocess.PIPE)
        try:
            assert proxy.stderr
            yield int((await proxy.stderr.readline()).split(b":")[-1]), proxy.pid
        finally:
            proxy.kill()
            await proxy.wait()


async def main(binary: str, requests: int) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    port = (await asyncio.start_server(upstream, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    print(f"50 turns, direct: median {statistics.median(await times(port, 2000, True)):.2f} ms")
    one_rule = "tool_calls: [{ detect: { tool_call: { name: tool_0 } } }]"
    for name, policy in [("one plain rule", one_rule), ("20 rules over history", OVER_HISTORY)]:
        async with serving(binary, policy, port) as (guarded, _):
            median = statistics.median(await times(guarded, 2000, True))
            print(f"50 turns, {name}: median {median:.2f} ms")
    async with serving(binary, POLICY, port) as (guarded, process):
        await measure(port, guarded, process, requests)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1_000_000))
