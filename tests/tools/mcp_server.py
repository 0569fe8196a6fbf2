"""A real MCP server: over HTTP if it is given a port, and else over standard input and output."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def fail() -> str:
    raise ToolError("out of stock")


@server.tool()
def key() -> str:
    return f"{os.environ.get('SHOP_KEY')} {os.environ.get('OTHER_KEY')}"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
