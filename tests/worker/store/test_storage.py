"""Files and bodies go to a folder or to S3, and Redis keeps records and references."""

import os
import secrets
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import taskmill
from support.processes import eventually, free_port
from support.s3 import S3Process
from support.table import copying, reporting
from taskmill.blobs import bucket
from taskmill.documents.gathered import Gathered
from taskmill.store import storage

FILLER = "The parties agree to all of this. " * 600
TABLE = {"docs": "d", "column": "fee:number=What fee?", "web": False}


@pytest.fixture(autouse=True)
def contracts(script, monkeypatch):
    monkeypatch.setenv("TASKMILL_CONTEXT_TOKENS", "32000")
    script.row, script.task = copying, reporting
    Path("d").mkdir()
    for number in range(4):
        Path(f"d/{number}.txt").write_text(f"The fee is {number}. {FILLER}")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = S3Process(tmp_path_factory.mktemp("s3"))
    yield server
    server.kill()


@pytest.fixture
def in_s3(s3, redis, monkeypatch):
    """Use a prefix of the bucket, and give a function that lists its blobs."""
    prefix = secrets.token_hex(4)
    for name, value in (s3.variables | {"TASKMILL_STORAGE": f"s3://blobs/{prefix}"}).items():
        monkeypatch.setenv(name, value)
    return lambda: [name for name in s3.names(prefix) if not name.endswith("/taskmill")]


def in_the_folder(kind=""):
    found = Path(os.environ["TASKMILL_STORAGE"]).rglob("*")
    return [p for p in found if p.is_file() and p.name != "taskmill" and kind in (*p.parts, "")]


def fees(result):
    return [row.cells["fee"].value if row.cells else row.reason for row in result.table.rows]


def size_of(redis):
    return sum(redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter())


def store_of(client):
    with client._database.store() as store:
        return store


@pytest.mark.parametrize("place", ["folder", pytest.param("s3", marks=pytest.mark.slow)])
def test_redis_holds_no_text_and_delete_empties_the_store(run, redis, request, place):
    blobs = request.getfixturevalue("in_s3") if place == "s3" else in_the_folder
    result, client = run(**TABLE), taskmill.Client()
    assert (fees(result), result.citations[-1].quote) == ([0, 1, 2, 3], "The fee is 3.")
    assert size_of(redis) < 2 * len(FILLER)
    prompts = [call.input[-1]["content"] for call in client.trace(result.id) if call.name == "row"]
    assert all("The parties agree" in prompt for prompt in prompts) and len(prompts) == 4
    second = client.rerun(result.id)
    client.delete(result.id)
    assert client.result(second.id).citations[-1].passage.startswith("The fee is 3. The parties")
    client.delete(second.id)
    assert (blobs(), redis.keys("*:trash") + redis.keys("*:submissions")) == ([], [])


def test_without_storage_all_stays_in_redis_and_storage_can_be_added_later(run, redis, monkeypatch):
    folder = os.environ["TASKMILL_STORAGE"]
    monkeypatch.delenv("TASKMILL_STORAGE")
    first = run(**TABLE)
    assert size_of(redis) > 4 * len(FILLER)
    monkeypatch.setenv("TASKMILL_STORAGE", folder)
    assert not in_the_folder()
    Path("d/4.txt").write_text(f"The fee is 4. {FILLER}")
    second = taskmill.Client().rerun(first.id)
    assert len(in_the_folder("documents")) == 2  # the new file, and its passages
    monkeypatch.delenv("TASKMILL_STORAGE")  # a command without the setting follows Redis's record
    assert fees(taskmill.Client().result(second.id)) == [0, 1, 2, 3, 4]


def test_a_worker_with_another_storage_is_refused(client, cli, monkeypatch, tmp_path):
    client.submit("Go", **TABLE)
    first = os.environ["TASKMILL_STORAGE"]
    monkeypatch.setenv("TASKMILL_STORAGE", str(tmp_path / "elsewhere"))
    refusal = cli("worker", "--burst", status=2).stderr
    assert f"keeps its files in {first}" in refusal and "TASKMILL_STORAGE" in refusal
    shutil.copytree(first, tmp_path / "elsewhere", dirs_exist_ok=True)
    cli("worker", "--burst")
    assert [summary.state for summary in client.objectives()] == ["done"]


def test_a_submitter_that_shares_no_disk_keeps_its_files_in_redis(client, cli, monkeypatch):
    folder = Path(store_of(client).storage.bucket.address)
    monkeypatch.delenv("TASKMILL_STORAGE")
    hidden = folder.rename(folder.with_name(f"{folder.name}-hidden"))
    objective = taskmill.Client().submit("Go", **TABLE)
    assert "doesn't hold them" in cli("worker", "--burst", status=2).stderr
    hidden.rename(folder)
    cli("worker", "--burst")
    assert fees(client.result(objective)) == [0, 1, 2, 3]


def test_a_lost_file_fails_its_row_and_a_rerun_mends_it(client, start_worker):
    objective = client.submit("Go", **TABLE)
    for blob in in_the_folder("documents"):
        if b"fee is 1" in blob.read_bytes() or blob.read_bytes().startswith(b"{"):
            blob.unlink()  # all that was parsed, and one file itself
    start_worker()
    result = client.result(objective, wait=True)
    assert result.state == "partial" and "is missing from" in fees(result)[1]
    assert fees(result)[2:] == [2, 3]
    assert fees(client.rerun(objective)) == [0, 1, 2, 3]


def test_a_reply_that_was_paid_for_is_kept_while_the_disk_is_full(
    client, start_worker, script, model, monkeypatch
):
    objective, put = client.submit("Go", **TABLE, max_parallel=1), bucket.LocalStore.put
    monkeypatch.setattr("taskmill.engine.runner._UNJOURNALLED_RETRY_S", 0.1)

    def full(*_):
        raise OSError(28, "No space left on device")

    def filling(asked):
        monkeypatch.setattr(bucket.LocalStore, "put", full)
        return copying(asked) | {"padding": "x" * 1000}

    script.row = (filling, copying, copying, copying)
    start_worker(check_claims="code")
    eventually(lambda: any("is full" in text for text in activities(client, objective)))
    monkeypatch.setattr(bucket.LocalStore, "put", put)
    assert fees(client.result(objective, wait=True)) == [0, 1, 2, 3]
    assert len(model.calls("row")) == 4


def activities(client, objective):
    store = store_of(client)
    return store.objectives.activities(store.objectives.load(objective)).values()


@pytest.mark.slow
def test_work_waits_for_a_store_that_is_away(in_s3, s3, client, start_worker, monkeypatch):
    monkeypatch.setattr("taskmill.engine.runner._UNJOURNALLED_RETRY_S", 0.5)
    objective = client.submit("Go", **TABLE)
    s3.kill()
    try:
        start_worker()
        eventually(lambda: any("can't be reached" in a for a in activities(client, objective)))
    finally:
        s3.start()
    assert fees(client.result(objective, wait=True)) == [0, 1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "refused access"),
        ("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}", "can't be reached"),
    ],
    ids=["key", "address"],
)
def test_a_bad_store_is_named_and_nothing_is_queued(
    in_s3, model, monkeypatch, variable, value, words
):
    monkeypatch.setenv(variable, value)
    with pytest.raises(taskmill.TaskmillError, match=words):
        taskmill.Client().submit("Go", **TABLE)
    assert taskmill.Client().objectives() == []


def test_doctor_checks_the_store(redis, model, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_EMBEDDING_MODEL", "openai:letters")
    assert f"kept in {os.environ['TASKMILL_STORAGE']}" in cli("doctor").stdout
    monkeypatch.setenv("TASKMILL_STORAGE", "d/0.txt")
    assert "can't be used" in cli("doctor", status=1).stdout


KILLED = """
import os, sys
from taskmill.cli import main
from taskmill.store.documents import Documents
Documents._attach = lambda *_: os.kill(os.getpid(), 9)
main()
"""


def test_a_kill_between_blob_and_commit_leaves_nothing_after_a_sweep(client, cli, redis):
    assert cli.start("submit", "Go", "--docs", "d", program=("-c", KILLED)).wait() == -9
    store, prefix = store_of(client), os.environ["TASKMILL_KEY_PREFIX"]
    store.sweep()
    assert len(in_the_folder()) == 4  # for all it knows, their submitter is alive
    redis.zadd(f"{prefix}:trash", dict.fromkeys(redis.zrange(f"{prefix}:trash", 0, -1), 1))
    for objective, stored in redis.hgetall(f"{prefix}:submissions").items():
        redis.hset(f"{prefix}:submissions", objective, b"[1," + stored.partition(b",")[2])
    store.sweep()
    assert in_the_folder() == []
    assert sorted(redis.keys()) == [f"{prefix}:{key}".encode() for key in ("format", "storage")]


def test_blobs_of_a_deleted_objective_are_swept_and_others_are_not(client, monkeypatch):
    store, kept = store_of(client), client.submit("Go", web=False)
    names = [store.storage.put(owner, b"x" * 1000) for owner in (kept, "gone")]
    store.sweep()
    assert len(in_the_folder()) == 2
    monkeypatch.setattr(storage, "GRACE_S", -1)
    store.sweep()
    assert [blob.parent.name for blob in in_the_folder()] == [kept]
    assert store.storage.get(names[0]) == b"x" * 1000


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", b"\0blob:", b"\0blob:="]), st.binary(max_size=9), st.booleans())
def test_any_bytes_come_back_as_they_were(client, start, rest, is_large):
    kept, data = store_of(client).storage, start + rest * (200 if is_large else 1)
    assert kept.unpacked(kept.packed("any", data)) == data


def test_files_that_the_disk_cannot_hold_are_refused_and_stored_ones_are_skipped(
    client, monkeypatch
):
    Path("d/large.txt").write_text("Words. " * 200_000)
    client.submit("Go", docs="d")
    before = set(in_the_folder())
    monkeypatch.setattr(bucket.Bucket, "free_bytes", lambda _: 10**6)
    client.submit("Again", docs="d")
    Path("d/larger.txt").write_text("Words. " * 300_000)
    with pytest.raises(taskmill.UsageError, match=r"need about 4 MB, and .* has room for 1\."):
        client.submit("More", docs="d")
    assert (set(in_the_folder()), len(client.objectives())) == (before, 2)


@pytest.mark.parametrize("moment", ["report", "manifest"])
def test_a_file_that_vanishes_during_submission_is_named(run, monkeypatch, moment):
    original = getattr(Gathered, moment)

    def vanishing(*arguments):
        Path("d/1.txt").unlink(missing_ok=True)
        return original(*arguments)

    monkeypatch.setattr(Gathered, moment, vanishing)
    result = run(**TABLE)
    assert [row.state for row in result.table.rows] == ["done", "failed", "done", "done"]
    assert result.unread[0].startswith("d/1.txt: it ")
