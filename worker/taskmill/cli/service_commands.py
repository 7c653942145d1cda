"""This module has the commands that look after the services: doctor, dashboard, mcp and stop."""

from pathlib import Path
from typing import Annotated

import typer

from taskmill.cli import options as o
from taskmill.cli import output

app = typer.Typer()


@app.command(epilog="Example: taskmill doctor --model ollama:llama3.2")
def doctor(model: o.Model = None, as_json: o.Json = False) -> None:
    """Check Redis, the model (with one real call), search, the web, your tools and the workers."""
    from taskmill.service.health import examine

    checks = []
    for check in examine(o.open_client(model=model)):
        checks.append(check)
        if not as_json:
            output.show(f"{check.status:8}{check.name:9}{check.detail}")
    if as_json:
        output.show_json([check._asdict() for check in checks])
    raise typer.Exit(int(any(check.status == "failed" for check in checks)))


@app.command(epilog="Example: taskmill dashboard --port 9000")
def dashboard(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="The port; 0 takes a free one.")
    ] = 8420,
) -> None:
    """Serve the web dashboard and the HTTP API, and print the link to it."""
    from taskmill.web.server import serve

    serve(o.open_client(daemon=True, allow_private_urls=False).settings, host, port, output.show)


@app.command(epilog="Example: taskmill mcp ~/contracts")
def mcp(
    folders: Annotated[
        list[Path] | None, typer.Argument(metavar="FOLDER...", help="All that agents may read.")
    ] = None,
    index: o.Index = None,
) -> None:
    """Let other agents hand work over, as an MCP server on stdin and stdout."""
    from taskmill.mcp.server import serve

    serve(o.open_client(allow_private_urls=False), folders or (), index or ())


@app.command(epilog="Example: taskmill stop")
def stop() -> None:
    """Stop the private Redis and the built-in model server. Nothing stored is lost."""
    from taskmill.service.shutdown import stop_servers

    for line in stop_servers(o.open_client().database):
        output.show(line)
