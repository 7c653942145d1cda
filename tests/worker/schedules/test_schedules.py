"""Schedules, with real workers."""

import shutil
import threading
from pathlib import Path

import pytest

import taskmill
from support.processes import eventually
from support.server import Fail
from taskmill.schedules import firing

DAY_S = 86400
FEES = {"column": "fee:number=What fee?", "every": "1d"}


def test_it_pays_for_and_tells_of_only_what_changed(
    client, model, folder, hook, serving, clock, settled
):
    serving()
    client.add_schedule("watch", "Fees", docs=folder, notify="team", **FEES)
    assert settled(1) == ["changed"]
    paid = len(model.asked)
    clock(DAY_S)
    assert (settled(2)[-1], len(model.asked)) == ("unchanged", paid)
    Path("d/a.txt").write_text("A new preface. The fee is 100.")
    clock(DAY_S)
    assert (settled(3)[-1], len(model.calls("row"))) == ("unchanged", 3)
    Path("d/b.txt").write_text("The fee is 250.")
    clock(DAY_S)
    assert settled(4)[-1] == "changed"
    eventually(lambda: hook.titles == ["watch has its first result", "watch has changed"])
    last, earlier, *_ = client.schedule("watch").runs
    assert client.result(last.id).changes.since == earlier.id
    said = "Changed: d/b.txt, fee: 200 (“The fee is 200.”) → 250 (“The fee is 250.”)"
    assert said in hook.received[1]["message"] and last.id in hook.received[1]["message"]


def test_after_downtime_there_is_one_run_however_many_workers(
    client, folder, serving, clock, settled
):
    client.add_schedule("watch", "Fees", docs=folder, **FEES)
    clock(10.5 * DAY_S)
    serving(), serving()
    assert settled(1) == ["changed"]
    schedule = client.schedule("watch")
    assert (schedule.next[0] - schedule.runs[0].at).total_seconds() == pytest.approx(
        DAY_S / 2, abs=600
    )
    assert len(client.objectives()) == 1


def test_a_run_never_overlaps_the_last(client, script, serving, clock, settled):
    release = threading.Event()
    script.task = lambda _: release.wait(60) and "Done."
    serving()
    client.add_schedule("watch", "Write", every="1h", web=False)
    eventually(lambda: client.schedule("watch").runs)
    clock(3600)
    eventually(lambda: len(client.schedule("watch").runs) == 2)
    release.set()
    assert (settled(2), len(client.objectives())) == (["changed", "skipped"], 1)


def test_a_vanished_folder_is_one_failure_and_then_its_end(
    client, folder, hook, serving, clock, settled
):
    serving()
    client.add_schedule("watch", "Fees", docs=folder, notify="team", **FEES)
    settled(1)
    shutil.move("d", "elsewhere")
    for count in (2, 3):
        clock(DAY_S)
        assert settled(count)[-1] == "failed"
        Path("d").mkdir(exist_ok=True)  # as a mount point is left
    assert "has vanished" in client.schedule("watch").runs[0].reason
    Path("d").rmdir(), shutil.move("elsewhere", "d")
    clock(DAY_S)
    assert settled(4)[-1] == "unchanged"
    eventually(lambda: hook.titles[1:] == ["watch is failing", "watch works again"])


def test_a_change_behind_a_failed_row_is_found_the_next_time(
    client, script, folder, hook, serving, clock, settled
):
    serving()
    client.add_schedule("watch", "Fees", docs=folder, notify="team", **FEES)
    settled(1)
    Path("d/b.txt").write_text("The fee is 990.")
    working, script.row = script.row, "I can't."
    clock(DAY_S)
    assert settled(2)[-1] == "failed"
    script.row = working
    clock(DAY_S)
    assert settled(3)[-1] == "changed"
    eventually(lambda: hook.titles[1:] == ["watch is failing", "watch has changed"])
    assert "Changed: d/b.txt, fee: 200" in hook.received[2]["message"]


def test_a_firing_that_no_worker_may_do_is_made_up_for(client, folder, serving, clock, settled):
    serving(watched_folders=[])
    client.add_schedule("watch", "Fees", docs=folder, **FEES)
    assert settled(1) == ["failed"]
    serving()
    clock(60)
    assert settled(2) == ["failed", "changed"]


def test_notices_come_in_order_after_an_outage(client, folder, hook, serving, clock, settled):
    hook.status = 500
    serving()
    client.add_schedule("watch", "Fees", docs=folder, notify="team", **FEES)
    settled(1)
    Path("d/b.txt").write_text("The fee is 990.")
    client.run_schedule("watch")
    settled(2)
    hook.status = 200
    clock(3600)
    eventually(lambda: len(hook.titles) == 2)
    assert hook.titles == ["watch has its first result", "watch has changed"]


def test_a_run_that_needs_the_user_is_told_once(client, script, hook, serving, settled):
    script.plan = (Fail(401),)
    serving()
    client.add_schedule("watch", "Write", every="1d", web=False, notify="team")
    (notice,) = eventually(lambda: hook.received)
    assert "OPENAI_API_KEY" in notice["message"]
    client.resume(client.schedule("watch").runs[0].id)
    assert settled(1) == ["changed"]
    eventually(lambda: hook.titles == ["watch is failing", "watch has its first result"])


def test_only_watched_folders_are_read(client, model, folder, docs, serving, caplog, settled):
    serving()
    Path("d/link").symlink_to(Path(docs).absolute())
    added = client.add_schedule("watch", "Fees", docs="d/link", **FEES)
    assert "No live worker may read" in added.problem and added.problem in caplog.text
    assert (settled(1), model.asked) == (["failed"], [])


def test_a_worker_leaves_a_folder_to_one_that_may_read_it(client, folder, serving, settled):
    serving(watched_folders=[]), serving()
    assert client.add_schedule("watch", "Fees", docs=folder, **FEES).problem is None
    assert settled(1) == ["changed"]


def test_an_index_and_a_url_are_read_afresh(client, folder, server, serving, settled, monkeypatch):
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    client, plain = taskmill.Client(), {"Content-Type": "text/plain"}
    server.routes["/c.txt"] = (200, b"The fee is 300.", plain)
    client.add_index("kb", folder, description="Contracts")
    serving()
    client.add_schedule("watch", "Fees", docs=f"{server.url}/c.txt", index="kb", **FEES)
    settled(1)
    server.routes["/c.txt"] = (200, b"The fee is 330.", plain)
    Path("d/b.txt").unlink()
    client.add_index("kb", folder)
    client.run_schedule("watch")
    settled(2)
    changes = client.result(client.schedule("watch").runs[0].id).changes
    assert ([c.new for c in changes.changed], [c.old for c in changes.removed]) == ([330], [200])
    server.routes["/c.txt"] = (503, b"")
    client.run_schedule("watch")
    assert settled(3)[-1] == "failed"


def test_old_runs_go_but_the_one_that_is_compared_with_stays(
    client, folder, serving, settled, monkeypatch
):
    monkeypatch.setattr(firing, "RUNS_KEPT", 2)
    serving(retention=0.1)
    client.add_schedule("watch", "Fees", docs=folder, **FEES)
    for change in (True, False, False, False):
        settled(1)
        latest = client.schedule("watch").runs[0]
        if change:
            Path("d/b.txt").write_text("The fee is 1.")
        client.run_schedule("watch")
        eventually(lambda latest=latest: client.schedule("watch").runs[0].at > latest.at)
    eventually(lambda: settled(1) == ["changed", "unchanged", "unchanged"])
    assert len(client.objectives()) == 1
    client.remove_schedule("watch")
    eventually(lambda: not client.objectives())


def test_each_time_fires_once_through_kills(client, cli, script, redis, monkeypatch):
    monkeypatch.setenv("TASKMILL_LEASE", "1")
    client.add_schedule("watch", "Write", every="2s", web=True)
    workers = [cli.start("worker"), cli.start("worker")]
    for count in (1, 2, 3):
        eventually(lambda count=count: len(client.schedule("watch").runs) >= count)
        workers.pop(0).kill()
        workers.append(cli.start("worker"))
    client.pause_schedule("watch")
    eventually(lambda: all(run.outcome != "running" for run in client.schedule("watch").runs))
    runs = client.schedule("watch").runs
    with client._database.store() as store:
        start = store.schedules.get("watch").times.start
    assert len({(run.at.timestamp() - start) // 2 for run in runs}) == len(runs)
    assert sorted(run.id for run in runs if run.id) == sorted(one.id for one in client.objectives())


def test_a_worker_that_dies_as_it_fires_leaves_no_run_and_no_files(
    client, cli, folder, redis, monkeypatch
):
    monkeypatch.setenv("TASKMILL_LEASE", "1")
    client.add_schedule("watch", "Fees", docs=folder, **FEES)
    dying = "import os, taskmill.cli as c, taskmill.store.objectives as o; "
    dying += "o.Objectives.creation = lambda *_: os._exit(9); c.main()"
    assert cli.start("worker", program=("-c", dying)).wait() == 9
    assert redis.keys("*:subjects:*") and not client.objectives()
    eventually(lambda: cli("worker", "--burst") and client.schedule("watch").runs)
    (run,) = client.schedule("watch").runs
    assert run.outcome == "changed"
    client.delete(run.id)
    assert redis.keys("*:subjects:*") + redis.keys("*:document:*") == []


def test_the_commands(redis, model, cli):
    said = cli(
        "schedule", "add", "Mondays", "Write", "--cron", "0 8 * * 1", "--timezone", "Asia/Tokyo"
    )
    assert said.stdout.count(" 08:00 JST") == 3 and "No worker is alive" in said.stderr
    assert cli.json("schedule", "pause", "mondays")["next"] == []
    assert "mondays (paused): Write" in cli("schedule", "list").stdout
    assert len(cli.json("schedule", "resume", "mondays")["next"]) == 3
    cli("schedule", "run", "mondays"), cli("worker", "--burst")
    (run,) = cli.json("schedule", "show", "mondays")["runs"]
    assert (run["outcome"], len(run["id"])) == ("changed", 8)
    cli("schedule", "remove", "mondays")
    assert "schedule list" in cli("schedule", "show", "mondays", status=2).stderr


@pytest.mark.parametrize(
    ("name", "options", "why"),
    [
        ("a b", {"every": "1d"}, "letters from a to z"),
        ("taken", {"every": "1d"}, "There is a schedule taken"),
        ("x", {}, "Say when"),
        ("x", {"every": "1d", "cron": "* * * * *"}, "Say when"),
        ("x", {"every": "soon"}, "such as 30m"),
        ("x", {"every": 0}, "from 1s"),
        ("x", {"every": "1d", "timezone": "UTC"}, "goes with --cron"),
        ("x", {"cron": "0 8 * *"}, "five fields"),
        ("x", {"cron": "R R * * *"}, "random"),
        ("x", {"cron": "@reboot"}, "five fields"),
        ("x", {"cron": "0 25 * * *"}, "out of range"),
        ("x", {"cron": "0 8 30 2 *"}, "no such day"),
        ("x", {"cron": "0 8 * * *", "timezone": "Mars/Olympus"}, "is unknown"),
        ("x", {"every": "1d", "notify": "nobody"}, "no target 'nobody'"),
        ("x", {"every": "1d", "docs": "nowhere"}, "no file or folder"),
        ("x", {"every": "1d", "index": "none"}, "no index"),
        ("x", {"every": "1d", "sample": 2}, "every row"),
    ],
)
def test_a_bad_one_is_refused_as_it_is_added(client, name, options, why):
    client.add_schedule("taken", "Write", every="1d")
    with pytest.raises(taskmill.UsageError, match=why):
        client.add_schedule(name, "Write", **options)
    assert len(client.schedules()) == 1


def test_after_the_latest_run_is_deleted_no_change_is_told_again(client, folder, serving, settled):
    serving()
    client.add_schedule("watch", "Fees", docs=folder, **FEES)
    for count, (name, fee) in enumerate([("a", 110), ("b", 250)], 1):
        settled(count)
        if count == 2:
            client.delete(client.schedule("watch").runs[0].id)
        Path(f"d/{name}.txt").write_text(f"The fee is {fee}.")
        client.run_schedule("watch")
    settled(3)
    last, deleted, _ = client.schedule("watch").runs
    assert [(c.old, c.new) for c in client.result(last.id).changes.changed] == [(200, 250)]
    assert deleted.id is None
