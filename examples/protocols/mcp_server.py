"""A shop's tools, on the MCP Python SDK: over stdio, or with a PORT over streamable HTTP."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")


@server.tool()
def read_ticket(ticket_id: str) -> str:
    """Read a customer's support ticket."""
    return f"Ticket {ticket_id}: my parcel is late."


@server.tool(name="billing.issue_refund")
def issue_refund(order_id: str, amount: float) -> str:
    """Refund an amount in dollars on an order."""
    if amount > 1000:
        raise ToolError("over the limit of $1,000")
    return f"Refunded ${amount:.2f} on order {order_id}."


if __name__ == "__main__":
    if sys.argv[1:]:
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
        config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
        uvicorn.Server(config).run([listener])
    else:
        server.run()
