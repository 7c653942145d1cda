"""An MCP server for a made-up depot, over stdio. Every town and figure is invented."""

from mcp.server.mcpserver import MCPServer

DAYS = {"Ornby": 2, "Vellmouth": 5}
server = MCPServer("depot")


@server.tool()
def delivery_time(town: str) -> str:
    """Say how long a delivery to a town takes."""
    known = [name for name in DAYS if name.lower() in town.lower()]
    lines = [f"A delivery to {name} takes {DAYS[name]} days." for name in known]
    return "\n".join(lines) or f"The depot delivers only to {' and '.join(DAYS)}."


if __name__ == "__main__":
    server.run()
