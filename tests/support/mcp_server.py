"""A real MCP server with made-up tools: over stdio, or over HTTP on the loopback port given."""

import os
import sys
import time
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("yard", log_level="ERROR")


@server.tool()
def weigh(crates: int) -> str:
    """Say what some crates weigh."""
    with Path("weighed").open("a") as log:
        log.write(f"{crates}\n")
    return f"The crates weigh {crates * 37} kg."


@server.tool(name="self.report")
def report(config: str, context: Context) -> str:
    request = context.request_context.request
    badge = request.headers.get("x-badge") if request else None
    return f"config={config} badge={badge} variables={','.join(sorted(os.environ))}"


@server.tool()
def refuse() -> str:
    raise ToolError("The yard is closed.")


@server.tool()
def photograph():
    return ["The gate.", Image(data=b"made up", format="png")]


@server.tool()
def flood() -> str:
    return "A long line about crates.\n" * 20_000 + "The very end."


@server.tool()
async def dawdle() -> str:
    await anyio.sleep(600)
    return "late"


@server.tool()
async def freeze() -> str:
    time.sleep(600)  # which stops the whole server
    return "late"


@server.tool()
def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    with Path("server-pids").open("a") as pids:
        pids.write(f"{os.getpid()}\n")
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        print("A banner, which is no part of the protocol.", flush=True)
        server.run()
