"""An MCP server on stdio, written from the specification. Its argument says what goes wrong."""

import json
import sys

MISHAP = sys.argv[1]
AMOUNT = {"type": "object", "properties": {"amount": {"type": "number"}}}
TOOLS = [
    {"name": "billing.refund", "description": "Refund an order.", "inputSchema": AMOUNT},
    {"name": "read_ticket", "inputSchema": {"type": "object"}},
]

if MISHAP == "crashes":
    sys.exit("ImportError: no module named shop")
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        # Only the older versions let a server send a request of its own.
        version = "2025-11-25" if MISHAP == "asks" else request["params"]["protocolVersion"]
        about = {"name": "shop", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    elif request["method"] == "tools/list":
        is_first_page = "cursor" not in (request.get("params") or {})
        result = {"tools": TOOLS[:1], "nextCursor": "2"} if is_first_page else {"tools": TOOLS[1:]}
    elif request["method"] != "tools/call" or MISHAP == "hangs":
        continue
    elif MISHAP == "dies":
        sys.exit("out of memory")
    elif MISHAP == "asks":
        form = {"type": "object", "properties": {"sure": {"type": "boolean"}}}
        question = {"message": "Refund it?", "requestedSchema": form}
        asking = {"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": question}
        print(json.dumps(asking), flush=True)
        answer = next(sent for sent in map(json.loads, sys.stdin) if sent.get("id") == "q")[
            "result"
        ]
        is_sure = answer["action"] == "accept" and answer["content"]["sure"]
        result = {"content": [{"type": "text", "text": "Done."}], "isError": not is_sure}
    else:
        with open("calls.jsonl", "a") as calls:
            print(json.dumps(request["params"]), file=calls)
        text = "My parcel is late." if request["params"]["name"] == "read_ticket" else "Done."
        result = {"content": [{"type": "text", "text": text}], "isError": MISHAP == "declines"}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
