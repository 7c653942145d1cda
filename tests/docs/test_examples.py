"""Each page's commands run as they are written, one after another, with a scripted model."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from support.pages import PAGES, blocks
from support.processes import free_port
from support.records import own_lines
from support.script import call, results_in, title_of
from support.table import copying
from taskmill_config.settings import Settings


def having(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)])


def quotes_what_it_finds(asked):
    if shown := re.search(r"^(\[\d+\]) (.*?)\.?$", asked.text, re.MULTILINE):
        return f"{shown[2]} {shown[1]}"
    offered = [tool["function"]["name"] for tool in asked.body.get("tools", ())]
    indexes = [name for name in offered if name.startswith("Search_")]
    untried = indexes[len(results_in(asked)) :]
    return call(untried[0], query=title_of(asked)) if untried else "Here it is."


def priced_lines(asked):
    found = ((n, re.fullmatch(r"- (.*): £(.*)", line)) for n, line in own_lines(asked))
    return {"records": [{"at": [n], "values": ["", *m.groups(), ""]} for n, m in found if m]}


@pytest.fixture(autouse=True)
def _in_a_clone(root, redis, model, script, monkeypatch):
    script.task = script.chat = quotes_what_it_finds
    script.row, script.records = copying, priced_lines
    script.plan = lambda asked: {
        "criteria": [{"text": "It is done", "needs_evidence": False}],
        "tasks": [{"title": asked.text.rpartition("Objective: ")[2], "criteria": [1]}],
    }
    shutil.copytree(root / "examples", "examples")
    Path(".venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@having("sh")
def test_the_commands(page, root):
    commands = "".join(blocks(page, "sh")).replace("scripts/", f"{root}/scripts/")
    # A real dashboard may have the ports that the pages use.
    commands = commands.replace("dashboard &", "dashboard --port 0 &")
    commands = commands.replace("8421", str(free_port()))
    with Path("said.log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-exo", "pipefail", "-c", commands],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        status = shell.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # and what it left in the background
    said = Path("said.log").read_text()
    assert status == 0 and not re.search("Traceback|Error: ", said), said


@having("python")
def test_the_programs(page, start_worker):
    start_worker()
    for program in blocks(page, "python"):
        names = {}
        exec(program, names)
        assert "result" not in names or names["result"].state == "done"


@having("toml")
def test_the_settings(page):
    for text in blocks(page, "toml"):
        assert Settings(**tomllib.loads(text)).model_fields_set
