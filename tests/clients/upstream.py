"""A model's API in five protocols. It says what the user said, or pays the amount after "pay"."""

import json
from http.server import BaseHTTPRequestHandler
from typing import Any

# The whole answer, and its events.
Answer = tuple[dict[str, Any], list[dict[str, Any]]]


def pieces(text: str) -> list[str]:
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def chat(text: str, arguments: str) -> Answer:
    about = {"id": "c1", "created": 1, "model": "m", "object": "chat.completion"}
    message, finish = {"role": "assistant", "content": text}, "stop"
    deltas = [{"role": "assistant"}] + [{"content": piece} for piece in pieces(text)]
    if arguments:
        call = {"id": "call_1", "type": "function", "function": {"name": "issue_refund"}}
        deltas.append({"tool_calls": [{**call, "index": 0}]})
        for piece in pieces(arguments):
            deltas.append({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]})
        function = {"name": "issue_refund", "arguments": arguments}
        message["tool_calls"], finish = [{**call, "function": function}], "tool_calls"
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    events = [{**about, "object": "chat.completion.chunk", "choices": [one]} for one in choices]
    whole = {**about, "choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    return whole, events


def responses(text: str, arguments: str) -> Answer:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "m1", "role": "assistant", "content": [part]}
    whole = {"id": "r1", "object": "response", "model": "m", "output": [item]}
    at = {"item_id": "m1", "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": {**whole, "output": []}}),
        ("output_item.added", {"output_index": 0, "item": {**item, "content": []}}),
        ("content_part.added", {**at, "part": {**part, "text": ""}}),
        *[("output_text.delta", {**at, "delta": piece, "logprobs": []}) for piece in pieces(text)],
        ("output_text.done", {**at, "text": text, "logprobs": []}),
        ("content_part.done", {**at, "part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
    ]
    if arguments:
        call = {"type": "function_call", "id": "f1", "call_id": "call_1", "name": "issue_refund"}
        at, done = {"item_id": "f1", "output_index": 1}, {**call, "arguments": arguments}
        whole["output"].append(done)
        events += [
            ("output_item.added", {"output_index": 1, "item": {**call, "arguments": ""}}),
            *[("function_call_arguments.delta", {**at, "delta": one}) for one in pieces(arguments)],
            ("function_call_arguments.done", {**at, "arguments": arguments}),
            ("output_item.done", {"output_index": 1, "item": done}),
        ]
    events.append(("completed", {"response": whole}))
    return whole, [
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(events)
    ]


def messages(text: str, arguments: str) -> Answer:
    usage = {"input_tokens": 1, "output_tokens": 1}
    begun = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    content = [{"type": "text", "text": text}]
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", text)]
    if arguments:
        call = {"type": "tool_use", "id": "t1", "name": "issue_refund", "input": {}}
        content.append({**call, "input": json.loads(arguments)})
        blocks.append((call, "input_json_delta", "partial_json", arguments))
    events = [{"type": "message_start", "message": {**begun, "content": []}}]
    for index, (block, kind, key, written) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        for piece in pieces(written):
            delta = {"type": kind, key: piece}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if arguments else "end_turn"}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {**begun, **stop, "content": content}, events


def gemini(text: str, arguments: str) -> Answer:
    def answer(parts: list[dict[str, Any]], **more: str) -> dict[str, Any]:
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}

    call = {"name": "issue_refund", "args": json.loads(arguments or "{}")}
    calls = [{"functionCall": call}] if arguments else []
    events = [answer([{"text": piece}]) for piece in pieces(text)]
    whole = answer([{"text": text}, *calls], finishReason="STOP")
    return whole, [*events, answer(calls, finishReason="STOP")]


def ollama(text: str, arguments: str) -> Answer:
    def answer(content: str, **more: object) -> dict[str, Any]:
        return {"message": {"role": "assistant", "content": content, **more}, "done": bool(more)}

    call = {"name": "issue_refund", "arguments": json.loads(arguments or "{}")}
    calls = [{"function": call}] if arguments else []
    return answer(text, tool_calls=calls), [
        *map(answer, pieces(text)),
        answer("", tool_calls=calls),
    ]


APIS = {
    "completions": chat,
    "responses": responses,
    "messages": messages,
    "m:generateContent": gemini,
    "m:streamGenerateContent?alt=sse": gemini,
    "chat": ollama,
}


class Upstream(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        last = (request.get("messages") or request.get("contents") or [{}])[-1]
        said = request.get("input") or last.get("content") or last["parts"][0]["text"]
        text, _, amount = said.replace(" at ", "@").partition("pay ")
        api = APIS[self.path.split("/")[-1]]
        whole, events = api(text, amount and f'{{"amount": {amount}}}')
        is_stream = request.get("stream") or "alt=sse" in self.path
        kind = "application/x-ndjson" if api is ollama else "text/event-stream"
        self.send_response(200)
        self.send_header("content-type", kind if is_stream else "application/json")
        self.end_headers()
        for event in events if is_stream else []:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = json.dumps(event)
            self.wfile.write((f"{data}\n" if api is ollama else f"{name}data: {data}\n\n").encode())
        if not is_stream:
            self.wfile.write(json.dumps(whole).encode())
        elif "choices" in whole:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass
