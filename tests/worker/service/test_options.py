"""An option is declared once, in ObjectiveSpec, and every front end has it."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import taskmill
from support.dashboard import serving
from taskmill.cli import app
from taskmill.objectives.submission import Submission

# The front ends read the spec as they are imported, so this needs a process of its own.
WITH_NEW_OPTIONS = """
import json, sys
from collections.abc import Sequence
from typing import Annotated
from taskmill.objectives.spec import ObjectiveSpec, Option, Source

ObjectiveSpec.__annotations__.update(
    tone_of_voice=Annotated[str | None, Option("Tone", "How it sounds.", "TONE")],
    glossary=Annotated[
        Source | Sequence[Source] | None, Option("Glossary", "Terms.", "SOURCE", repeatable=True)
    ],
    template=Annotated[Source | None, Option("Template", "A file.", "FILE")],
)
sys.path.insert(0, sys.argv[1])

import taskmill
from support.dashboard import serving
from taskmill.cli import app
from taskmill.objectives.submission import Submission
from taskmill.web.wording import LABELS

tones, check = [], Submission.__init__

def recording(self, settings, options):
    check(self, settings, options)
    tones.append(options["tone_of_voice"])

Submission.__init__ = recording
client = taskmill.Client()
client.submit("Go", web=False, tone_of_voice="python")
app(["submit", "Go", "--no-web", "--tone-of-voice", "flag"], standalone_mode=False)
with serving(client) as http:
    bodies = [{"tone_of_voice": "http"}, {"glossary": "terms.txt"}, {"template": "terms.txt"}]
    go = {"objective": "Go", "web": False}
    statuses = [http.post("/api/objectives", json=go | body).status_code for body in bodies]
print(json.dumps([tones, statuses, LABELS["tone_of_voice"]]))
"""


def test_a_new_option_is_a_keyword_a_flag_and_a_field_that_takes_no_path(client, root):
    command = [sys.executable, "-c", WITH_NEW_OPTIONS, root / "tests"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tones, statuses, label = json.loads(done.stdout.splitlines()[-1])
    assert (tones, statuses, label) == (["python", "flag", "http"], [201, 400, 400], "Tone")


def test_from_has_no_underscore_outside_python(client, monkeypatch):
    given = []

    def recording(self, settings, options):
        given.append(options)
        raise taskmill.UsageError("That is far enough.")

    monkeypatch.setattr(Submission, "__init__", recording)
    monkeypatch.setattr("taskmill.cli.logs.configure", lambda *_, **__: None)
    CliRunner().invoke(app, ["submit", "Go", "--from", "a", "--from", "b", "--clarify"])
    with serving(client) as http:
        http.post("/api/objectives", json={"objective": "Go", "from": ["a", "b"], "clarify": True})
        form = {"objective": "Go", "from": "a, b", "clarify": "true"}
        http.post("/objectives", data=form, files={"docs": ("", b"")})
    assert given == [{"from_": ["a", "b"], "clarify": True}] * 3


def test_help_loads_nothing_heavy():
    program = "import sys, taskmill.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert "taskmill.objectives.spec" in loaded
    assert not {"pydantic", "redis", "taskmill.service"} & {*loaded.split()}


@pytest.mark.parametrize("means", [{"llm": object()}, {"tools": [len]}])
def test_a_queued_rerun_refuses_a_model_or_tools_from_python(client, means):
    first = client.submit("Go", web=False)
    with pytest.raises(taskmill.UsageError, match="Background workers can't use llm= or tools="):
        client.rerun(first, submit=True, **means)
    assert [found.id for found in client.objectives()] == [first]
