"""The commands, run as real processes."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from support.processes import free_port
from support.script import cite, plan, task
from taskmill.cli import app


@pytest.fixture
def bridge(redis, model, script, docs):
    script.plan = plan("Who designed the Orn Bridge?")
    script.task = lambda asked: f"Ida Holm {cite(asked, 'designed')}"
    return ["Who designed it?", "--docs", docs]


def test_run_prints_the_report_and_plain_progress(cli, bridge):
    done = cli("run", *bridge, "--no-web", "--out", "out")
    source = 'bridge.md (Orn Bridge): "The Orn Bridge was designed by Ida Holm."'
    report = f"Ida Holm [1]\n\nClaims: 1 supported.\n\n## Sources\n\n1. {source}\n"
    assert done.stdout == Path("out/report.md").read_text() == report
    assert "Model: scripted at http://127.0.0.1" in done.stderr
    assert "t1 done: Ida Holm\n" in done.stderr
    assert "\x1b" not in done.stderr


def test_submit_worker_status_result_trace(cli, bridge, model):
    submitted = cli("submit", "-", *bridge[1:], stdin="Who designed it?\n")
    objective = submitted.stdout.strip()
    assert re.fullmatch(r"\w{8}\n", submitted.stdout)
    assert "No worker is alive" in submitted.stderr
    assert cli.json("result", objective, status=4)["state"] == "queued"

    Path("notes").rename("elsewhere")  # a worker needs only Redis
    cli("worker", "--burst")

    result = cli.json("result", objective[:4], "--wait")
    assert result == cli.json("status", objective)
    assert (result["answer"], result["files"], result["pending"]) == ("Ida Holm", ["report.md"], [])
    assert result["criteria"] == [{"text": "It is answered", "met": True, "tasks": ["t1"]}]
    assert result["tasks"][0].keys() >= {"id", "title", "state", "depends_on", "result"}
    (listed,) = cli.json("status")
    assert (listed["id"], listed["state"], listed["usage"]) == (objective, "done", result["usage"])
    assert "Who designed it?" in cli("status").stdout
    calls = cli.json("trace", objective)
    assert [(call["step"], call["name"]) for call in calls] == [
        ("plan", "Search"),
        ("plan", "task_creation"),
        ("t1", "Search"),
        ("t1", "task_execution"),
        ("plan", "task_creation"),
        ("finish", "finishing"),
        ("finish", "claim_check"),
    ]
    assert sum(call["input_tokens"] + call["output_tokens"] for call in calls) == model.tokens
    assert "reply: Ida Holm [1]" in cli("trace", objective).stdout


def test_out_never_overwrites_silently(cli, run, model):
    objective, report = run().id, Path("out/report.md")
    cli("result", objective, "--out", "out")
    cli("result", objective, "--out", "out")  # the same again is no loss
    report.write_text("Mine.")
    calls = len(model.asked)
    for command in (["result", objective], ["run", "Do it"]):
        assert "--force" in cli(*command, "--out", "out", status=2).stderr
    assert (report.read_text(), len(model.asked)) == ("Mine.", calls)
    cli("result", objective, "--out", "out", "--force")
    assert report.read_text() == "Did: Do the work\n"


def test_a_terminal_gets_a_live_tree_and_no_control_codes_from_text(redis, model, script):
    script.plan = plan("Alpha \x1b]0;owned\x07", task("Bravo", after=[1]))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "taskmill", "run", "Do [red]it", "--no-web"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "100", "LINES": "40"}
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert process.wait() == 0
    screen = re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())
    assert "Do [red]it" in screen
    assert "    └── ✓ t2 Bravo" in screen
    assert re.search(r"tasks 2/25 · tokens [\d,]+/500,000 · time \ds/30m", screen)
    assert "\x1b]" not in screen


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["run", "  "], {}, 2, "The objective is empty"),
        (["submit", "x" * 10_001], {}, 2, "over 10,000 characters"),
        (["run", "Go", "--docs", "nowhere"], {}, 2, "no file or folder 'nowhere'"),
        (["run", "Go", "--docs", "."], {}, 2, "None of the documents can be read"),
        (["run", "Go", "--max-time", "soon"], {}, 2, "such as 90s"),
        (["run", "Go", "--max-cost", "1"], {}, 2, "TASKMILL_INPUT_PRICE"),
        (["run", "Go", "--approve", "Serch"], {}, 2, "The tools are Search, TODO"),
        (["run", "Go", "--model", "local:no.gguf"], {}, 2, "no model file"),
        (["run", "Go"], {"TASKMILL_MODLE": "x"}, 2, "Did you mean TASKMILL_MODEL?"),
        (["status", "zzz"], {}, 2, "no objective 'zzz'"),
        (["status"], {"TASKMILL_REDIS_URL": "redis://:sesame@CLOSED"}, 1, "TASKMILL_REDIS_URL"),
        (["worker"], {"TASKMILL_REDIS_URL": "redis://CLOSED"}, 1, "Can't reach Redis"),
        (["run", "Go", "--model", "m"], {"OPENAI_BASE_URL": "http://CLOSED"}, 1, "OPENAI_BASE_URL"),
        (["run", "Go", "--model", "ollama:m"], {"OLLAMA_HOST": "CLOSED"}, 1, "OLLAMA_HOST"),
    ],
)
def test_bad_input_gets_one_clear_message(
    cli, client, monkeypatch, arguments, variables, status, message
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("CLOSED", f"127.0.0.1:{free_port()}"))
    done = cli(*arguments, status=status)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert message in done.stderr
    assert "sesame" not in done.stderr
    assert client.objectives() == []


def test_data_of_a_newer_format_is_refused(cli, redis):
    redis.set(f"{os.environ['TASKMILL_KEY_PREFIX']}:format", 99)
    assert "Upgrade Taskmill" in cli("status", status=2).stderr


def test_an_objective_that_names_a_path_gets_a_hint(cli, redis, model, docs):
    assert "--docs notes/bridge.md" in cli("submit", "Summarize notes/bridge.md.").stderr
    assert "--docs" not in cli("submit", "Write notes on rain and/or snow").stderr


def test_doctor_makes_one_real_call(cli, redis, model):
    checks = {check["name"]: check for check in cli.json("doctor")}
    assert len(model.asked) == 1
    assert {name: check["status"] for name, check in checks.items()} == {
        "redis": "warning",
        "storage": "ok",
        "model": "ok",
        "search": "ok",
        "web": "warning",
        "tools": "ok",
        "workers": "warning",
    }
    model.close()
    assert "Start the server" in cli("doctor", status=1).stdout


@pytest.mark.parametrize("command", get_command(app).commands)
def test_every_command_has_an_example_and_is_in_the_docs(command, root):
    assert f"Example: taskmill {command}" in CliRunner().invoke(app, [command, "--help"]).output
    manual = (root / "docs" / "usage.md").read_text()
    found = get_command(app).commands[command]
    parameters = [p for c in [found, *getattr(found, "commands", {}).values()] for p in c.params]
    flags = [flag for parameter in parameters for flag in parameter.opts]
    assert f"`{command}" in manual
    assert [flag for flag in flags if flag.startswith("--") and flag not in manual] == []
