"""The private Redis, downloads, and the built-in model server with a real model in it."""

import hashlib
import json
import os
import signal
import stat
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support.processes import eventually, free_port
from support.server import LoopbackServer, QuietHandler
from taskmill.local import convert, folders, processes, weights
from taskmill_config.errors import SetupError
from taskmill_config.loading import load_settings

TINY = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def home(cli):
    yield Path(os.environ["TASKMILL_HOME"])
    cli("stop")


class Hub(QuietHandler):
    content = b"GGUF" * 100_000

    def do_HEAD(self):
        self.server.paths.append(self.path)
        if any(name in self.path for name in self.server.refused):
            return self.send(403, b"")
        etag = hashlib.sha256(self.content).hexdigest()
        return self.send(200, self.content, {"ETag": etag, "X-Repo-Commit": "a" * 40})

    def do_GET(self):
        if not self.server.stall.is_set():
            return self.do_HEAD()
        self.send(200, self.content[:1000], {"Content-Length": str(len(self.content))})
        self.server.stalled.set()
        return threading.Event().wait(60)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = LoopbackServer(Hub)
    server.paths, server.refused = [], []
    server.stall, server.stalled = threading.Event(), threading.Event()
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("TASKMILL_CACHE_DIR", str(tmp_path / "cache"))
    yield server
    server.close()


def test_commands_that_start_at_once_share_one_private_persistent_redis(cli, home, model):
    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(lambda n: cli("submit", f"Job {n}").stdout.strip(), range(3)))
    server = processes.find(home / "redis", "redis")
    assert not server.net_connections("inet")
    assert stat.S_IMODE((home / "redis").stat().st_mode) == 0o700

    server.send_signal(signal.SIGKILL)
    eventually(lambda: processes.find(home / "redis", "redis") is None)
    assert {found["id"] for found in cli.json("status")} == ids
    assert "Redis has stopped" in cli("stop").stdout
    assert len(cli.json("status")) == 3


def test_a_failed_download_of_redis_says_so(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("TASKMILL_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    said = cli("status", status=2).stderr.splitlines()[-1]
    assert ("could not be downloaded" in said, "TASKMILL_REDIS_URL" in said) == (True, True)


def test_a_home_too_long_for_a_socket_path(cli, home, monkeypatch):
    monkeypatch.setenv("TASKMILL_HOME", str(home / ("long name " * 12)))
    assert cli.json("status") == []


def test_the_first_choice_is_downloaded_after_an_interruption(cli, hub, redis, tmp_path):
    if psutil.virtual_memory().total < 8 * 10**9:
        pytest.skip("the first choice needs more memory")
    hub.stall.set()
    interrupted = cli.start("run", "Go")
    assert hub.stalled.wait(60)
    interrupted.kill()
    interrupted.wait()
    assert not list(tmp_path.rglob("*.gguf"))

    hub.stall.clear()
    said = cli("run", "Go", status=2).stderr  # the stand-in's file is no model
    assert "The built-in model is Qwen/Qwen3-4B-GGUF" in said
    assert "is a whole GGUF file" in said
    assert [path.read_bytes() for path in tmp_path.rglob("*.gguf")] == [Hub.content]
    assert not list(tmp_path.rglob("*.incomplete"))
    hub.paths.clear()
    cli("run", "Go", status=2)
    assert not hub.paths


def test_a_refusal_moves_on_to_the_second_choice(cli, hub, redis):
    hub.refused = ["Qwen", "SmolLM2"]
    assert "won't give us HuggingFaceTB/SmolLM2-1.7B" in cli("run", "Go", status=2).stderr


def test_a_failed_download_says_so_and_settles_nothing(cli, hub, redis, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    said = cli("run", "Go", status=2).stderr
    assert (said.count("\n"), "Check the network" in said) == (1, True)
    assert weights.built_in_choice(load_settings()) is None


@pytest.mark.parametrize(
    ("model_type", "vocab_size", "shards"),
    [("llama", 49152, 1), ("smollm3", 128256, 2), ("llama", 128256, 0), ("qwen3", 49152, 0)],
)
def test_only_a_known_kind_of_checkpoint_is_downloaded(tmp_path, model_type, vocab_size, shards):
    config = {"model_type": model_type, "vocab_size": vocab_size, "torch_dtype": "bfloat16"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert sum(name.endswith(".safetensors") for name in convert.files_needed(tmp_path)) == shards


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_an_interrupted_or_damaged_conversion_leaves_no_model(tmp_path):
    from taskmill.local import hub

    settings, repo = load_settings(cache_dir=tmp_path), TINY.removeprefix("local:")
    checkpoint = tmp_path / "models" / repo.replace("/", "--") / "checkpoint"
    hub.download(repo, convert.DESCRIPTION_FILES, checkpoint)
    header = json.dumps(
        {"model.norm.weight": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}
    )
    whole = len(header).to_bytes(8, "little") + header.encode() + bytes(4)

    def interrupt(_):
        raise KeyboardInterrupt

    (checkpoint / convert.WEIGHTS_FILE).write_bytes(whole)
    with pytest.raises(KeyboardInterrupt):
        convert.convert(checkpoint, checkpoint.parent / "model.gguf", interrupt)
    (checkpoint / convert.WEIGHTS_FILE).write_bytes(whole[:-2])
    with pytest.raises(SetupError, match="damaged"):
        weights.gguf_for(TINY, settings)
    assert list(checkpoint.parent.iterdir()) == []


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_whole_path_on_a_real_model(cli, home, docs, monkeypatch):
    monkeypatch.setenv("TASKMILL_MODEL_IDLE", "10")
    process = cli.start("run", "Who designed the Orn Bridge?", "--docs", docs, "--model", TINY)
    assert process.wait() in (0, 3), process.output()  # so small a model may well miss the answer

    (workdir,) = (home / "models").iterdir()
    server = processes.find(workdir, "model")
    assert {c.laddr.ip for c in server.net_connections("inet")} == {"127.0.0.1"}
    assert stat.S_IMODE(workdir.stat().st_mode) == 0o700
    url = json.loads((workdir / "address.json").read_text())["url"]
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}/chat/completions", b'{"messages": []}')

    (found,) = cli.json("status")
    calls = [call for call in cli.json("trace", found["id"]) if call["kind"] == "model"]
    assert calls[0]["name"] == "task_creation"
    assert all(call["input_tokens"] > 100 and not call["estimated"] for call in calls)
    assert calls[0]["output"]["text"].lstrip("{ \n").startswith('"kind"')  # as the schema has it
    eventually(lambda: processes.find(workdir, "model") is None)


def test_a_folder_that_cannot_be_written_to_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(SetupError, match=r"Permission denied\. Set TASKMILL_CACHE_DIR"):
        folders.folder(tmp_path, "TASKMILL_CACHE_DIR")


def test_stop_passes_over_stray_files(cli, home):
    (home / "models").mkdir(parents=True)
    (home / "models" / ".DS_Store").touch()
    assert "was not running" in cli("stop").stdout
