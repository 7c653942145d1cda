"""Notices, to loopback mail and HTTP servers."""

import json
import signal
import threading
import time
from pathlib import Path

import pytest
from apprise.plugins.custom_json import NotifyJSON

import taskmill
from support.inboxes import Mailbox
from support.processes import eventually
from taskmill.internet import notifying
from taskmill.schedules.sender import Sender
from taskmill.store.schedules import notices_for


def test_run_tells_how_it_ended(hook, run, client):
    result = run("Write", notify="team")
    assert hook.titles == [f"{result.id} is done"]
    assert result.answer in hook.received[0]["message"]
    assert (client.trace(result.id)[-1].name, result.undelivered) == ("Notice", [])


def test_a_request_for_approval_is_told_with_its_command(client, hook, serving):
    serving()
    objective = client.submit("Write", web=False, review_plan=True, notify="team")
    (notice,) = eventually(lambda: hook.received)
    request = client.status(objective).pending[0].id
    assert f"taskmill approve {objective} --request {request}" in notice["message"]
    client.approve(objective)
    eventually(lambda: hook.titles == [f"{objective} waits for approval", f"{objective} is done"])


def test_one_that_fails_shows_and_is_tried_again(client, cli, hook, serving, clock, redis):
    hook.status = 500
    serving()
    client.add_schedule("watch", "Write", every="1d", web=False, notify="team")
    (stuck,) = eventually(lambda: [n for n in client.schedule("watch").undelivered if n.error])
    said = [cli("status", stuck.id), cli("status"), cli("schedule", "show", "watch"), cli("doctor")]
    for done in said:
        assert "not be delivered" in done.stdout + done.stderr
        assert "s3cret" not in done.stdout + done.stderr
    assert not any(b"s3cret" in (redis.dump(key) or b"") for key in redis.scan_iter())
    hook.status = 200
    clock(3600)
    eventually(lambda: not client.schedule("watch").undelivered)
    assert hook.titles == ["watch has its first result"]


def test_it_outlives_the_worker_that_was_sending_it(hook, client, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_LEASE", "1")
    sending, killed = threading.Event(), threading.Event()
    hook.status = lambda: 200 if killed.is_set() else sending.set() or (killed.wait(60) and 500)
    objective = client.submit("Write", web=False, notify="team")
    worker = cli.start("worker")
    assert sending.wait(60)
    worker.kill(), worker.wait(), killed.set()
    cli.start("worker")
    eventually(lambda: not client.status(objective).undelivered)
    assert hook.titles == [f"{objective} is done"]


def test_it_is_not_sent_again_because_redis_stalled(hook, client, cli, shared_redis, monkeypatch):
    monkeypatch.setenv("TASKMILL_LEASE", "8")
    monkeypatch.setenv("TASKMILL_NOTIFY", json.dumps({"team": f"{hook.target}?rto=60"}))
    sending, answered = threading.Event(), threading.Event()
    hook.status = lambda: sending.set() or (answered.wait(60) and 200)
    objective, sender = client.submit("Write", web=False, notify="team"), cli.start("worker")
    assert sending.wait(60)
    cli.start("worker")
    eventually(lambda: client.workers() == 2)
    sender.send_signal(signal.SIGSTOP)  # so that the other worker is the first to be answered
    shared_redis.stall(9)
    time.sleep(1.5)
    sender.send_signal(signal.SIGCONT)
    answered.set()
    eventually(lambda: not client.status(objective).undelivered)
    assert hook.titles == [f"{objective} is done"]


def test_a_documents_text_stays_text_and_chooses_no_recipient(run, folder, monkeypatch):
    mailbox = Mailbox()
    monkeypatch.setenv("TASKMILL_NOTIFY", json.dumps({"team": mailbox.target}))
    Path("d/b.txt").write_text("The fee is <b>due</b> to @everyone, Bcc: other@example.com.")
    try:
        run("Fees?\nBcc: another@example.com", docs="d/b.txt", notify="team")
    finally:
        mailbox.close()
    ((recipients, message),) = mailbox.received
    assert (recipients, message["Bcc"]) == (["team@example.com"], None)
    assert message.get_content_type() == "text/plain"
    assert "<b>due</b> to @\u200beveryone" in message.get_content()


def test_a_target_that_cannot_be_read_is_refused_without_its_url(redis, model, cli, monkeypatch):
    monkeypatch.setenv("TASKMILL_NOTIFY", '{"team": "pigeon://s3cret"}')
    said = cli("worker", status=2).stderr
    assert "target team can't be read" in said and "s3cret" not in said
    with pytest.raises(taskmill.UsageError, match="takes a name") as refused:
        taskmill.Client().submit("Write", notify="json://127.0.0.1/s3cret")
    assert "s3cret" not in str(refused.value)


def test_a_burst_sends_what_a_dead_worker_held(hook, client, cli):
    objective = client.submit("Write", web=False, notify="team")
    with client._database.store() as store:
        (notice,) = notices_for(["team"], 1, objective=objective, text=("Left", "behind"))
        store.notices.add(notice.model_copy(update={"holder": "dead", "held_until": 1}))
    client.cancel(objective)
    cli("worker", "--burst")
    assert hook.titles[0] == "Left"
    assert client.status(objective).undelivered == []


@pytest.mark.parametrize(("lines", "is_whole"), [(6, True), (60, False)])
def test_a_long_one_is_split_or_shortened_to_fit(hook, monkeypatch, lines, is_whole):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", 2000)
    body = "\n\n".join(["word " * 180] * lines + ["See: taskmill result k3f9"])
    assert notifying.send(hook.target, "Changed", body) is None
    parts = [notice["message"] for notice in hook.received]
    assert max(map(len, parts)) <= 2000 and len(parts) < 15 and parts[-1].endswith("k3f9")
    assert (" ".join(parts).split() == body.split()) == is_whole


@pytest.mark.parametrize(
    ("refused", "arrived"), [("poison", ["First", "Second"]), ("First", ["Second"])]
)
def test_one_that_is_always_refused_is_cut_short_or_passed(hook, client, clock, refused, arrived):
    hook.status = lambda: 400 if refused in str(hook.asked) else 200
    with client._database.store() as store:
        for at, text in enumerate([("First", "poison\n\nSee: it"), ("Second", "Fine")], 1):
            store.notices.add(*notices_for(["team"], at, schedule="watch", text=text))
        for attempt in range(11):
            assert attempt > 7 or not hook.received
            Sender(store, client._database.settings).attend_to_those_due()
            clock(1000)
    assert hook.titles == arrived


def test_a_removed_schedule_says_what_is_dropped_and_sends_no_more(client, hook, serving, caplog):
    hook.status = 500
    serving()
    client.add_schedule("watch", "Write", every="1d", web=False, review_plan=True, notify="team")
    (stuck,) = eventually(lambda: [n for n in client.schedule("watch").undelivered if n.error])
    client.remove_schedule("watch")
    assert f"about {stuck.id} was not delivered, and is dropped" in caplog.text
    client.approve(stuck.id)
    eventually(lambda: client.status(stuck.id).state == "done")
    assert client.status(stuck.id).undelivered == []


def test_one_workers_daily_cap_holds_for_all_and_is_told_once(client, hook, serving, run, redis):
    serving(max_tokens_per_day=50_000)
    assert run().state == "done"
    redis.hset(*redis.keys("*:day:*"), "tokens", 50_000)
    assert "max_tokens_per_day (50,000)" in run().reason
    ids = [client.submit("Write", web=False, notify="team") for _ in range(3)]
    eventually(lambda: all("next day" in (client.status(one).activity or "") for one in ids))
    eventually(lambda: not any(client.status(one).undelivered for one in ids))
    assert hook.titles == ["the daily cap is reached"]
