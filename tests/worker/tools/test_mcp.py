"""Real MCP servers, over stdio and over HTTP on loopback."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from langchain_core.tools import ToolException

from support import mcp_server
from support.processes import eventually, free_port
from support.using import making
from taskmill.tools.mcp_tools import Schema
from taskmill.tools.registry import ToolRegistry, check_tools
from taskmill_config.errors import SetupError
from taskmill_config.loading import load_settings
from taskmill_planner.runtime import has_side_effects

STDIO = {"command": sys.executable, "args": ["-P", mcp_server.__file__]}


def pids():
    return [int(pid) for pid in Path("server-pids").read_text().split()]


def serve(cli, port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = cli.start(port, program=STDIO["args"])
    eventually(listening)
    return process


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_results_errors_and_limits_reach_the_agent(
    run, cli, client, script, monkeypatch, transport
):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    server = STDIO | {"env": {"YARD": "north"}}
    if transport == "http":
        serve(cli, port := free_port())
        server = {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"X-Badge": "blue"}}
    told = making(
        script,
        ("yard_weigh", {"crates": "many"}),
        ("yard_dawdle", {}),
        ("yard_weigh", {"crates": "3"}),
        ("yard_refuse", {}),
        ("yard_photograph", {}),
        ("yard_self_report", {"config": "x"}),
        ("yard_flood", {}),
    )
    settings = {"mcp_servers": {"yard": server}, "tool_timeout": 3, "context_tokens": 128_000}
    result = run(settings=settings)
    unfit, late, weighed, refused, photographed, report, _ = told
    assert unfit.startswith("Bad arguments for yard_weigh: crates: 'many' is not of type 'integer'")
    assert late == "yard_dawdle did not finish within 3 s. It may have taken effect."
    assert "[1] The crates weigh 111 kg." in weighed
    assert refused.startswith("yard_refuse failed")
    assert "The yard is closed." in refused
    assert "image left out" in photographed
    (flood,) = [c.output for c in client.trace(result.id) if c.name == "yard_flood"]
    assert flood["cut"]["unit"] == "characters"
    assert "The very end" not in flood
    if transport == "http":
        assert "config=x badge=blue" in report
    else:
        assert "YARD" in report
        assert "OPENAI" not in report
        assert "TASKMILL" not in report
        assert [psutil.pid_exists(pid) for pid in pids()] == [False]


def test_a_call_waits_for_approval_but_a_bad_one_is_corrected_first(client, script, start_worker):
    making(script, ("yard_weigh", {}), ("yard_weigh", {"crates": 1}), ("yard_weigh", {"crates": 2}))
    servers = {"mcp_servers": {"yard": STDIO}}
    worker = start_worker(**servers, context_tokens=128_000)
    objective = type(client)(**servers).submit("Weigh", approve="yard_weigh", web=False)
    for crates, decide in ((1, client.approve), (2, client.reject)):
        assert client.result(objective, wait=True).pending[0].arguments == {"crates": crates}
        decide(objective)
    assert client.result(objective, wait=True).state == "done"
    assert Path("weighed").read_text() == "1\n"
    worker.stop(0)
    assert [psutil.pid_exists(pid) for pid in pids()] == [False]


def test_threads_share_a_server_which_is_started_again_when_it_dies():
    with closing(ToolRegistry(load_settings(mcp_servers={"yard": STDIO}))) as tool_registry:
        tools = tool_registry.load()
        assert has_side_effects(tools["yard_weigh"])
        with pytest.raises(ConnectionError, match="went away"):
            tools["yard_die"].invoke({})
        with ThreadPoolExecutor(6) as pool:
            said = list(pool.map(tools["yard_weigh"].invoke, [{"crates": n} for n in range(6)]))
        assert said == [f"The crates weigh {n * 37} kg." for n in range(6)]
        assert len(pids()) == 2
    assert not any(map(psutil.pid_exists, pids()))


def test_a_frozen_server_is_ended_too():
    settings = load_settings(mcp_servers={"yard": STDIO}, tool_timeout=0.5)
    with closing(ToolRegistry(settings)) as tool_registry, pytest.raises(TimeoutError):
        tool_registry.load()["yard_freeze"].invoke({})
    assert not any(map(psutil.pid_exists, pids()))


def test_an_http_server_may_go_away_and_come_back(cli):
    first = serve(cli, port := free_port())
    server = {"url": f"http://127.0.0.1:{port}/mcp", "read_only": True}
    with closing(ToolRegistry(load_settings(mcp_servers={"yard": server}))) as tool_registry:
        weigh = tool_registry.load()["yard_weigh"]
        assert not has_side_effects(weigh)
        first.kill()
        first.wait()
        with pytest.raises(ToolException, match="Can't connect to the MCP server yard"):
            weigh.invoke({"crates": 1})
        serve(cli, port)
        assert weigh.invoke({"crates": 2}) == "The crates weigh 74 kg."


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": "./absent"}, "yard didn't start: .*absent.* Check the command"),
        (
            {
                "command": sys.executable,
                "args": ["-c", "import os; exit('Bad key ' + os.environ['YARD_KEY'])"],
                "env": {"YARD_KEY": "made-up-key"},
            },
            r"its last words were: Bad key \[hidden\]",
        ),
    ],
)
def test_a_server_that_cannot_start_gets_one_message(server, said, capfd, caplog):
    with pytest.raises(SetupError, match=said):
        check_tools(load_settings(mcp_servers={"yard": server}))
    assert not capfd.readouterr().err + caplog.text


def test_text_is_converted_only_where_the_schema_needs_it():
    schema = Schema({"properties": {"code": {"type": "string"}, "sizes": {"type": "array"}}})
    assert schema.fitted({"code": "12", "sizes": "[1, 2]"}) == {"code": "12", "sizes": [1, 2]}
    assert schema.fitted({"sizes": "12"}) == {"sizes": "12"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [("", {"kg": 111}), ("Weighed.", 'Weighed.\n{"kg": 111}'), ("It is 111 kg.", "It is 111 kg.")],
)
def test_structured_content_is_kept_unless_the_text_repeats_it(text, expected):
    from mcp import types

    from taskmill.tools.mcp_tools import _output

    content = [types.TextContent(type="text", text=text)] if text else []
    assert (
        _output(types.CallToolResult(content=content, structured_content={"kg": 111})) == expected
    )
