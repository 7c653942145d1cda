"""Commands that are interrupted, lose their output, or meet one another."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import taskmill
from support.processes import eventually
from support.script import call
from taskmill.engine.slot import Slot
from taskmill.local import redis_server
from taskmill.objectives.submission import Submission
from taskmill.service import index_build
from taskmill.service.background_worker import serve
from taskmill.service.enqueue import enqueue_all
from taskmill.store.objectives import Objectives

COMMAND = [sys.executable, "-m", "taskmill"]


def test_a_batch_is_whole_though_nobody_reads_its_ids(client):
    Path("batch.txt").write_text("".join(f"Job {n}\n" for n in range(200)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([*COMMAND, "submit", "--from-file", "batch.txt"], **pipes)
    process.stdout.close()
    said = process.stderr.read()
    process.wait()
    assert ("Queued all 200." in said, "Traceback" in said) == (True, False)
    assert len(client.objectives(limit=500)) == 200


@pytest.mark.parametrize("created", [0, 2])
def test_an_interrupted_submission_leaves_nothing(client, redis, docs, monkeypatch, created):
    create, made = Objectives.create, []

    def interrupted(self, objective):
        if len(made) == created:
            raise KeyboardInterrupt
        made.append(create(self, objective))

    monkeypatch.setattr(Objectives, "create", interrupted)
    database = client._database
    submission = Submission(database.settings, {"docs": docs, "column": "a=A?"})
    with pytest.raises(KeyboardInterrupt):
        enqueue_all(database, submission, ["Go"] * 3)
    left = [
        key for kind in ("document", "collection", "subjects") for key in redis.keys(f"*:{kind}:*")
    ]
    assert (client.objectives(), left) == ([], [])


def test_of_two_that_build_one_index_a_whole_version_wins(client, redis, docs, monkeypatch):
    Path("small.txt").write_text("One fact.")
    read = index_build._read_side_by_side

    def overtaken(readings, manifest):
        if len(manifest.documents) > 1:
            assert client.add_index("kb", "small.txt", description="Small").files == 1
        read(readings, manifest)

    monkeypatch.setattr(index_build, "_read_side_by_side", overtaken)
    client.add_index("kb", docs, description="Big")
    (index,) = client.indexes()
    assert (index.description, index.files) == ("Big", 3)
    stored = [key for key in redis.keys("*:document:*") if not key.endswith(b":users")]
    assert [bool(redis.hget(key, "data")) for key in stored] == [True] * 3


def test_an_index_that_is_removed_while_it_is_built_stays_removed(client, docs, monkeypatch):
    built = index_build._built
    monkeypatch.setattr(
        index_build, "_built", lambda *given: (built(*given), client.remove_index("kb"))[0]
    )
    with pytest.raises(taskmill.UsageError, match="removed while"):
        client.add_index("kb", docs, description="Notes")
    assert client.indexes() == []


@pytest.mark.parametrize("log", ["closed", "/dev/full"])
def test_a_worker_works_on_without_its_log(client, log):
    objective = client.submit("Go", web=False)
    if log == "closed":
        worker = subprocess.Popen([*COMMAND, "worker", "--burst"], stderr=subprocess.PIPE)
        worker.stderr.close()
    else:
        with Path(log).open("w") as full:
            worker = subprocess.Popen([*COMMAND, "worker", "--burst"], stderr=full)
    assert (worker.wait(), client.status(objective).state) == (0, "done")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_worker_whose_slots_have_died_ends_with_an_error(client, monkeypatch):
    monkeypatch.setattr(Slot, "serve", lambda *_: sys.exit())
    with pytest.raises(taskmill.ServiceError, match="has died"):
        serve(client._database, threading.Event(), burst=False)
    assert client.workers() == 0


def test_output_to_a_full_disk_names_the_disk(client):
    client.submit("Go")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "status"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "The disk that it writes to is full" in done.stderr


def test_a_private_redis_that_cannot_start_for_a_full_disk_names_the_disk(monkeypatch):
    monkeypatch.setattr(redis_server, "program", lambda _: shutil.which("false"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(taskmill.SetupError, match=r"The disk that holds .* is full"):
        taskmill.Client().objectives()


@pytest.fixture
def private(model, cli):
    yield taskmill.Client()
    cli.close()
    cli("stop")


def test_what_is_deleted_leaves_the_private_redis_files(private, tmp_path):
    def on_disk():
        files = [path for path in (tmp_path / "home/redis").rglob("*.aof*") if path.is_file()]
        return any(b"k3j9x" in path.read_bytes() for path in files)

    Path("secret.txt").write_text("Code k3j9x.")
    objective = private.submit("Go", docs="secret.txt")
    assert on_disk()
    private.delete(objective)
    eventually(lambda: not on_disk())


def test_stop_says_what_is_using_the_servers(private, cli, script):
    asked, release = threading.Event(), threading.Event()
    script.task = lambda _: asked.set() or (release.wait(60) and "Done.")
    running = cli.start("run", "Go", "--no-web")
    asked.wait(60)
    assert f"a `run` is using them (process {running.pid})" in cli("stop", status=2).stderr
    release.set()
    assert running.wait() == 0
    worker = cli.start("worker")
    eventually(private.workers)
    assert f"A worker still needs them (process {worker.pid})" in cli("stop").stdout


def test_markup_in_a_quote_or_a_name_stays_text_in_the_report(run, script):
    from markdown_it import MarkdownIt

    live = "2*3*4 <img src=x> [go](x.html) \x1b[31m"
    Path(f"{live}.txt").write_text(f"The toll is {live} euros.")
    script.task = (call("Search", query="toll"), "There is a toll [1].")
    written = run("What is the toll?", docs=f"{live}.txt").markdown()
    page = MarkdownIt().render(written)
    assert "2*3*4" in page
    assert not any(markup in page for markup in ("<img", "<a ", "<em>", "\x1b"))
