"""Redis as people deploy it, and as it is on a bad day."""

import threading

import pytest
import redis

import taskmill
from support.processes import RedisProcess, eventually, self_signed
from support.script import plan
from support.server import Say


@pytest.fixture
def start(tmp_path):
    servers = []

    def start(*options, **more):
        (folder := tmp_path / f"redis-{len(servers)}").mkdir()
        servers.append(RedisProcess(folder, *options, **more))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def own(start, redis, monkeypatch):
    """A Redis for this test alone, which the other fixtures then use."""
    server = start()
    monkeypatch.setenv("TASKMILL_REDIS_URL", server.url)
    return server


def hold(script):
    """The first task's reply waits until the event that is returned is set."""
    asked, release = threading.Event(), threading.Event()
    script.task = (lambda _: asked.set() or (release.wait(60) and Say("Kept.")),)
    return asked, release


def test_tls_a_password_and_an_acl(model, start, tmp_path, cli, docs, monkeypatch):
    certificate, key = self_signed(tmp_path)
    options = ["--port", 0, "--tls-port", "{port}", "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", certificate, "--tls-key-file", key, "--requirepass", "p@ss word"]
    server = start(
        *options, url=f"rediss://:p%40ss%20word@127.0.0.1:{{port}}?ssl_ca_certs={certificate}"
    )
    assert taskmill.run("Go", client=taskmill.Client(redis_url=server.url)).state == "done"
    with pytest.raises(taskmill.SetupError, match="valid password"):
        taskmill.Client(redis_url=server.url.replace("%20word", "")).objectives()
    with pytest.raises(taskmill.ServiceError, match="certificate"):
        taskmill.Client(redis_url=server.url.split("?")[0]).objectives()

    server.client.flushall()
    server.client.execute_command("ACL SETUSER mill on >secret ~taskmill:* +@all -@dangerous")
    monkeypatch.setenv("TASKMILL_REDIS_URL", server.url.replace(":p%40ss%20word", "mill:secret"))
    with pytest.raises(taskmill.SetupError, match="Give it the ACL") as refused:
        taskmill.Client().submit("Go")
    server.client.execute_command(f"ACL SETUSER mill {str(refused.value).rpartition(': ')[2]}")
    objective = taskmill.Client().submit("Go", docs=docs)
    assert "Warning" not in cli("worker", "--burst").stderr
    assert taskmill.Client().status(objective).state.finished
    assert "denies INFO" in cli.json("doctor")[0]["detail"]
    taskmill.Client().delete(objective)


def test_a_cluster_is_refused(start):
    server = start("--cluster-enabled", "yes", "--cluster-port", "{spare}")
    with pytest.raises(taskmill.SetupError, match="is a cluster"):
        taskmill.Client(redis_url=server.url).objectives()
    server.client.execute_command("CLUSTER ADDSLOTS", *range(16_384))
    eventually(lambda: "ok" in str(server.client.execute_command("CLUSTER INFO")["cluster_state"]))
    with pytest.raises(taskmill.SetupError, match="is a cluster"):
        taskmill.Client(redis_url=server.url).objectives()


def test_work_goes_on_through_a_failover(start, start_worker, script, model, monkeypatch):
    primary = start("--repl-diskless-sync-delay", 0)
    replica = start("--replicaof", "127.0.0.1", primary.port)
    eventually(lambda: replica.client.info()["master_link_status"] == "up")
    watch = f"sentinel monitor mill 127.0.0.1 {primary.port} 1\n"
    sentinel = start("--sentinel", config=f"{watch}sentinel down-after-milliseconds mill 500\n")
    with pytest.raises(taskmill.SetupError, match=r"redis\+sentinel://"):
        taskmill.Client(redis_url=sentinel.url).objectives()
    eventually(lambda: sentinel.client.sentinel_slaves("mill"))
    monkeypatch.setenv("TASKMILL_REDIS_URL", f"redis+sentinel://127.0.0.1:{sentinel.port}/mill")
    asked, release = hold(script)
    client = taskmill.Client()
    objective = client.submit("Go", web=False)
    start_worker()
    asked.wait(60)
    primary.client.set("mark", 1)
    eventually(lambda: replica.client.get("mark"))
    primary.kill()
    release.set()
    eventually(lambda: sentinel.client.sentinel_master("mill")["port"] == replica.port)
    assert client.result(objective, wait=True).answer == "Kept."
    assert len(model.calls("task")) == 1


def test_a_reply_is_kept_while_redis_is_read_only(own, start, start_worker, script, model):
    asked, release = hold(script)
    client = taskmill.Client()
    objective = client.submit("Go", web=False)
    start_worker()
    asked.wait(60)
    own.demote()
    release.set()
    with pytest.raises(taskmill.ServiceError, match="read-only"):
        client.submit("Another")
    eventually(lambda: len(model.billed) == 2)
    own.promote()
    assert client.result(objective, wait=True).answer == "Kept."
    assert len(model.calls("task")) == 1


def test_a_full_redis_says_so_keeps_a_paid_reply_and_can_be_emptied(
    own, start_worker, script, model, cli, docs
):
    asked, release = hold(script)
    script.plan = plan("Alpha")
    client = taskmill.Client()
    client.add_index("kb", docs, description="Notes")
    spare = [client.submit("Wait", review_plan=True, docs=docs) for _ in range(2)]
    objective = client.submit("Go", web=False)
    start_worker()
    asked.wait(60)
    own.client.config_set("maxmemory", 1)
    release.set()
    eventually(lambda: any("Kept." in str(made.output) for made in client.trace(objective)))
    with pytest.raises(taskmill.SetupError, match="is full"):
        client.submit("Another", docs=docs)
    assert "is full" in cli("worker", status=2).stderr
    assert "is full" in cli.json("doctor", status=1)[0]["detail"]
    assert client.cancel(spare[0]).state == "cancelled"
    client.remove_index("kb")
    for one in spare:
        client.delete(one)
    assert own.client.keys("*:document:*") == []
    own.client.config_set("maxmemory", 0)
    assert client.result(objective, wait=True).answer == "Kept."
    assert len(model.calls("task")) == 1


def test_a_full_disk_under_redis_is_named():
    from taskmill.store.faults import explained

    error = redis.ResponseError("MISCONF Errors writing to the AOF file: No space left on device")
    assert "can't write to its disk" in str(explained(error, "here", "taskmill"))


@pytest.mark.parametrize("url", ["redis+sentinel://host:26379", "redis+sentinel://:x/mill"])
def test_a_sentinel_url_that_cannot_be_read_says_how_to_write_one(url):
    with pytest.raises(taskmill.UsageError, match="26379/SERVICE"):
        taskmill.Client(redis_url=url).objectives()
