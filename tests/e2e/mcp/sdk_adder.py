"""A server made with the Python SDK. Given a listening socket's number, it speaks HTTP."""

import sys

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("adder")


@server.tool()
async def add(a: int, b: int, context: Context) -> int:
    await context.report_progress(1)
    return a + b


if len(sys.argv) > 1:
    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="warning")
else:
    server.run()
