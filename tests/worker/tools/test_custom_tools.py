"""The user's own functions and LangChain tools, and the unsandboxed Python REPL."""

import asyncio
import re
import shutil
import sys
import threading
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException, tool
from pydantic import BaseModel

import taskmill
from support.processes import eventually
from support.script import call, cite, plan
from support.using import making, offered
from taskmill.tools.custom import as_tools, valid_name
from taskmill.tools.registry import check_tools
from taskmill.tools.results import LONGEST_OUTPUT
from taskmill_config.errors import ServiceError, SetupError, UsageError
from taskmill_config.loading import load_settings

REPL = {"python_repl": True}


@pytest.fixture(autouse=True)
def _own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def settled(client, objective):
    return client.result(objective, wait=True, timeout=90)


def typed(crates: int, config: str = "kg") -> str:
    """Weigh crates."""
    return f"They weigh {crates * 37} {config}."


async def awaited(crates: int):
    await asyncio.sleep(0)
    return typed(crates)


class Weight(BaseModel):
    kg: int


def modelled(crates: int) -> list[Weight]:
    return [Weight(kg=1), Weight(kg=crates * 37)]


class OnlyAsync(BaseTool):
    name: str = "Weigh the crates!"
    description: str = "Weigh crates."

    def _run(self, crates: int):
        raise NotImplementedError

    async def _arun(self, crates: int):
        return typed(crates)


class Scales:
    def weigh(self, crates: int) -> dict:
        return {"kg": crates * 37}


def _with_artifact(crates: int):
    return typed(crates), object()


KINDS = {
    "function": typed,
    "async function without a docstring": awaited,
    "function that returns models": modelled,
    "method": Scales().weigh,
    "decorated": tool(description="Weigh.")(modelled),
    "decorated async": tool(description="Weigh.")(awaited),
    "subclass with a bad name": OnlyAsync(),
    "single string": Tool("scales", lambda text: typed(int(text)), "Weigh."),
    "artifact": tool(description="Weigh.", response_format="content_and_artifact")(_with_artifact),
    "JSON schema": StructuredTool(
        name="scales",
        description="Weigh.",
        args_schema={"type": "object", "properties": {"crates": {"type": "string"}}},
        func=lambda crates: typed(int(crates)),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_tool_is_offered_journalled_and_cited(run, client, script, model, kind):
    (name,) = as_tools([KINDS[kind]])
    script.plan = plan("Weigh the crates", evidence=True)
    script.task = (call(name, crates="3"), lambda a: f"They weigh 111 kg {cite(a, '111')}.")
    result = run(tools=[KINDS[kind]])
    assert [(c.source, "111" in c.quote) for c in result.citations] == [(f"tool:{name}", True)]
    assert name in offered(model.calls("task")[0])
    assert [c.error for c in client.trace(result.id) if c.name == name] == [None]


@given(st.text(max_size=100), st.text("天気予報", min_size=1, max_size=5))
def test_any_name_becomes_a_valid_one(name, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", valid_name(name))
    assert valid_name(valid_name(name)) == valid_name(name)
    assert valid_name(other) != valid_name(other + "天")


def _opaque(lock: threading.Event) -> str:
    return ""


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ([Tool("sql", str, "")], "kept for a built-in"),
        ([Tool("Search_notes", str, "")], "kept for a built-in"),
        ([typed, Tool("Typed", str, "")], "Two tools are named"),
        ([lambda x: x], "not a named function"),
        ([OnlyAsync], "not a named function"),
        ([_opaque], "_opaque can't be used as a tool"),
    ],
)
def test_what_cannot_be_a_tool_is_refused(tools, said):
    with pytest.raises(UsageError, match=said):
        taskmill.run("Go", tools=tools, web=False)


@pytest.mark.parametrize(
    "error",
    [ValueError("jam"), ServiceError("jam"), SetupError("jam"), SystemExit("jam")],
    ids=repr,
)
def test_an_error_goes_back_to_the_agent_once(run, script, error):
    runs = []

    def plain():
        runs.append(1)
        raise error

    async def later():
        plain()

    told = making(script, ("plain", {}), ("later", {}), ("awaited", {"crates": 1}))
    assert run(tools=[plain, later, awaited]).state == "done"
    assert [bool(re.match(r"\w+ failed: .*jam", said)) for said in told] == [True, True, False]
    assert len(runs) == 2


def test_an_error_that_a_tool_handles_is_no_evidence(run, script):
    def jam():
        raise ToolException("It jammed at 5 kg.")

    told = making(script, ("jam", {}))
    run(tools=[StructuredTool.from_function(jam, description="Jam.", handle_tool_error=True)])
    assert told == ["jam failed: ToolException: It jammed at 5 kg."]


def test_time_and_output_are_limited(run, client, script):
    release, cancelled = threading.Event(), threading.Event()

    def stuck():
        release.wait(60)

    async def asleep():
        try:
            await asyncio.sleep(600)
        finally:
            cancelled.set()

    def flood():
        return "A long line about crates.\n" * 20_000

    told = making(script, ("stuck", {}), ("asleep", {}), ("flood", {}))
    result = run(tools=[stuck, asleep, flood], settings={"tool_timeout": 1})
    release.set()
    assert told[:2] == [
        f"{name} did not finish within 1 s. It may have taken effect."
        for name in ("stuck", "asleep")
    ]
    assert cancelled.wait(60)
    (output,) = [c.output for c in client.trace(result.id) if c.name == "flood"]
    assert 0 < sum(len(passage["text"]) for passage in output["passages"]) <= LONGEST_OUTPUT
    assert output["cut"] == {"kept": LONGEST_OUTPUT, "unit": "characters"}


def test_the_example_from_the_command_line_with_approval_and_replay(
    cli, redis, model, script, root
):
    shutil.copytree(root / "examples/own-tools", ".", dirs_exist_ok=True)
    told = making(
        script,
        ("place_order", {"item": "kettle", "quantity": 2}),
        ("depot_delivery_time", {"town": "Ornby"}),
        ("stock_level", {"item": "kettle"}),
    )
    waiting = cli.json("run", "Restock", "--no-web", "--approve", "stock_level", status=4)
    assert waiting["pending"][0]["arguments"] == {"item": "kettle", "quantity": 2}
    assert not Path("orders.txt").exists()

    client = taskmill.Client()
    client.approve(waiting["id"])
    cli.start("worker")
    assert settled(client, waiting["id"]).pending[0].arguments == {"item": "kettle"}
    client.approve(waiting["id"])
    assert settled(client, waiting["id"]).state == "done"
    assert Path("orders.txt").read_text() == "2 x kettle\n"  # though its step ran three times
    assert "takes 2 days" in told[1]
    assert "14 kettles" in told[2]


def test_a_worker_never_imports_what_a_record_names(redis, model, script, start_worker):
    Path("mine.py").write_text("open('imported', 'w')\ndef count() -> int:\n    return 41\n")
    sys.path.append(str(Path.cwd()))
    told = making(script, ("count", {}))
    client = taskmill.Client(tools=["mine:count"])
    objective, lacking = client.submit("Count", web=False), start_worker(slots=1, lease=1)
    paused = settled(client, objective)
    assert paused.state == "paused"
    assert 'lack tools = ["mine:count"]' in paused.reason
    assert not Path("imported").exists()

    lacking.stop(1)
    start_worker(tools=["mine:count"])
    client.resume(objective)
    assert settled(client, objective).state == "done"
    assert "41" in told[0]


@pytest.mark.parametrize(
    ("wanted", "said"),
    [(REPL, "python_repl = true"), ({"mcp_servers": {"x": {"command": "x"}}}, "mcp_servers.x")],
)
def test_a_record_turns_on_no_server_and_no_repl(redis, model, start_worker, wanted, said):
    start_worker()
    client = taskmill.Client(**wanted)
    assert f"settings lack {said}" in settled(client, client.submit("Go", web=False)).reason
    assert not model.asked


def test_a_misspelt_approval_pauses_before_anything_runs(run, model):
    Path("mine.py").write_text("def send(to: str): ...\n")
    result = run(approve="sned", settings={"tools": ["mine:send"]})
    assert (result.state, model.asked) == ("paused", [])
    assert re.search("no tool sned to approve.*send", result.reason)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (None, "No module named 'mine'. Put it in"),
        ("import not_installed", "No module named 'not_installed'. Mend the module"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("other = 1", "mine.py has no count"),
        ("count = 1", "can't be used as a tool"),
        ("def Fetch(): ...\ncount = [Fetch]", "kept for a built-in"),
    ],
)
def test_a_bad_module_gets_one_message(code, said):
    if code:
        Path("mine.py").write_text(code)
    with pytest.raises(SetupError, match=said):
        check_tools(load_settings(tools=["mine:count"]))


def test_commands_meet_a_bad_module_before_there_is_any_work(cli, client):
    Path("taskmill.toml").write_text('tools = ["mine:count"]')
    for command in (["run", "Go", "--no-web"], ["worker", "--burst"]):
        assert cli(*command, status=2).stderr.count("Can't import the tool mine:count") == 1
    assert client.objectives() == []


@pytest.fixture
def repl(redis, model, script, start_worker):
    """Run programs as an agent would, approve each, and return what the agent was told."""

    def repl(*programs, **settings):
        told = making(script, *(("Python_REPL", {"code": code}) for code in programs))
        start_worker(**REPL, **settings)
        client = taskmill.Client()
        objective = client.submit("Work out 1,200 crates times 37 kg", web=False)
        for code in programs:
            assert settled(client, objective).pending[0].arguments == {"code": code}
            client.approve(objective)
        settled(client, objective)
        return told

    return repl


def test_the_repl_is_full_python_without_keys_and_a_printed_figure_is_no_evidence(
    repl, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    calculated, printed, failed = repl(
        "import os\nkg = 37\ndef total(): return 1200 * kg\nprint(total())\n"
        "open('seen', 'w').write(' '.join(os.environ))",
        "print(987654)",
        "1 / 0",
    )
    assert re.search(r"\[\d+\] 44400", calculated)
    assert "Not evidence" in printed and not re.search(r"\[\d+\]", printed)
    assert "failed: ToolException: ZeroDivisionError" in failed
    names = Path("seen").read_text().split()
    assert "PATH" in names
    assert not {"OPENAI_API_KEY", "TASKMILL_REDIS_URL"} & set(names)


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_repl_and_what_it_started_are_killed_at_the_deadline(repl):
    code = "import os, subprocess\nchild = subprocess.Popen(['sleep', '600'])\n"
    code += "with open('pids', 'w') as f: print(os.getpid(), child.pid, file=f)\nchild.wait()"
    assert repl(code, tool_timeout=12) == [
        "Python_REPL did not finish within 12 s. It may have taken effect."
    ]
    assert eventually(lambda: not any(running(int(n)) for n in Path("pids").read_text().split()))


def test_the_repl_names_its_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_experimental", None)
    with pytest.raises(SetupError, match=r"\[experimental\]"):
        check_tools(load_settings(**REPL))


def test_rows_that_a_tool_returns_stay_rows(run, script):
    def ages() -> list:
        return [("Ida", 41), ("Bo", 7)]

    told = making(script, ("ages", {}))
    run(tools=[ages])
    assert '["Ida", 41]' in told[0]
