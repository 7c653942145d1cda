"""`taskmill mcp`, with the official client."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from support.script import call, cite, results_in


def test_an_agent_hands_work_over_within_its_folders(client, script, start_worker, docs):
    script.task = lambda asked: (
        f"Its toll is 7 EUR {cite(asked, '7 EUR')}."
        if results_in(asked)
        else call("Search", query="toll")
    )
    Path("private.txt").write_text("Not for agents.")
    Path(docs, "way-out").symlink_to(Path("private.txt").absolute())
    Path(docs, ".env").write_text("KEY=1")
    program = StdioServerParameters(
        command=sys.executable, args=["-m", "taskmill", "mcp", docs], env=dict(os.environ)
    )

    async def as_an_agent():
        async with Client(program) as mill:

            async def use(tool, **arguments):
                return await mill.call_tool(tool, arguments)

            names = {tool.name for tool in (await mill.list_tools()).tools}
            assert names == {"submit", "status", "result", "steer", "cancel"}
            for source in ("private.txt", "../private.txt", "way-out", ".env", "."):
                refused = await use("submit", objective="Read it", docs=[f"{Path.cwd()}/{source}"])
                assert refused.is_error and "not in the folders" in refused.content[0].text
            for source in ("../private.txt", "way-out", ".env"):
                assert (await use("submit", objective="Read it", docs=[source])).is_error
            assert (await use("submit", objective="Read it", index=["kb"])).is_error

            spare = (await use("submit", objective="Wait", web=False)).structured_content
            assert "No worker is alive" in spare["activity"]
            assert (await use("status", id=spare["id"][:4])).is_error
            await use("steer", id=spare["id"], note="Be brief.")
            assert (await use("cancel", id=spare["id"])).structured_content["state"] == "cancelled"
            assert client.status(spare["id"]).notes == ["Be brief."]

            start_worker()
            queued = await use("submit", objective="What is the toll?", docs=["tunnel.txt"])
            return await use("result", id=queued.structured_content["id"], wait_seconds=50)

    result = asyncio.run(as_an_agent()).structured_content
    assert (result["state"], result["citations"][0]["quote"]) == ("done", "Its toll is 7 EUR.")
    assert len(client.objectives()) == 2
