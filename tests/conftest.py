import os
import secrets
import shutil
import sys
from pathlib import Path

import ddgs
import pytest
from hypothesis import settings as hypothesis_settings

import taskmill
from support import directory
from support.processes import Commands, RedisProcess, free_port
from support.script import Script, chain_of, plan, table_task
from support.server import ModelServer
from support.table import reporting
from support.web import Site, WebServer
from taskmill.engine.worker import Worker
from taskmill.steps.kinds import HANDLERS
from taskmill_config.loading import load_settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
_OUTSIDE = (
    "TASKMILL_",
    "OPENAI_",
    "OLLAMA_",
    "ANTHROPIC_",
    "GEMINI_",
    "LANGSMITH_",
    "LANGCHAIN_",
    "GOOGLE_",
    "TAVILY_",
    "SEARXNG_",
    "AWS_",
)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the developer's settings or keys, so none can reach a live service."""
    for name in [name for name in os.environ if name.startswith(_OUTSIDE)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TASKMILL_HOME", str(tmp_path / "home"))
    # Nothing listens there, and with SearXNG as the only provider no live one is fallen back on.
    monkeypatch.setenv("TASKMILL_SEARCH_PROVIDERS", "searxng")
    monkeypatch.setenv("SEARXNG_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(ddgs, "DDGS", None)  # which has no base URL to point at a stand-in
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    server = RedisProcess(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture
def redis(shared_redis, monkeypatch, tmp_path_factory):
    shared_redis.client.flushall()
    monkeypatch.setenv("TASKMILL_REDIS_URL", shared_redis.url)
    monkeypatch.setenv("TASKMILL_KEY_PREFIX", f"test{secrets.token_hex(3)}")
    monkeypatch.setenv("TASKMILL_STORAGE", str(tmp_path_factory.mktemp("storage")))
    return shared_redis.client


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def model(script, monkeypatch):
    server = ModelServer(script)
    server.calls = lambda chain: [asked for asked in server.asked if chain_of(asked) == chain]
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    yield server
    server.close()
    assert not server.errors


@pytest.fixture
def run(redis, model):
    """`taskmill.run`, with `settings=` for anything that isn't an option."""

    def run(objective="Do the work", settings=None, **options):
        options.setdefault("web", False)
        return taskmill.run(objective, client=taskmill.Client(**settings or {}), **options)

    return run


@pytest.fixture
def without_ocr(tmp_path_factory, monkeypatch):
    """As if the extra weren't installed, in this process and in those that it starts."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import sys; sys.modules['rapidocr'] = None")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "rapidocr", None)


@pytest.fixture
def client(redis, model):
    return taskmill.Client()


@pytest.fixture
def start_worker(redis, model):
    """A background worker in this process, for tests that don't kill it."""
    workers = []

    def start(slots=4, **overrides):
        settings = load_settings(**overrides)
        workers.append(Worker(settings, settings.redis_url.get_secret_value(), HANDLERS))
        workers[-1].start(slots)
        return workers[-1]

    yield start
    for worker in workers:
        worker.stop(0)


@pytest.fixture
def cli(tmp_path):
    commands = Commands(tmp_path)
    yield commands
    commands.close()


@pytest.fixture
def docs(tmp_path):
    """A folder of made-up notes, in which one fact leads to another."""
    folder = tmp_path / "notes"
    folder.mkdir()
    (folder / "bridge.md").write_text(
        "# Orn Bridge\n\nThe Orn Bridge was designed by Ida Holm. It cost 1,240,000 euros.\n"
    )
    (folder / "people.md").write_text("# Ida Holm\n\nHolm was born in Leeds. She plays the oboe.\n")
    (folder / "tunnel.txt").write_text("The Vell Tunnel is 4 km long. Its toll is 7 EUR.\n")
    return "notes"


@pytest.fixture
def shop(root):
    shutil.copytree(root / "examples/shop-data", "shop")
    return "shop"


@pytest.fixture
def server():
    server = WebServer()
    yield server
    server.close()


@pytest.fixture
def site(monkeypatch):
    site = Site()
    monkeypatch.setenv("SEARXNG_URL", site.url)
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    monkeypatch.setenv("TASKMILL_SEARCH_INTERVAL", "0.01s")
    yield site
    site.close()


@pytest.fixture
def mills(monkeypatch, script):
    """A directory of twelve mills on the web, and a model that tabulates them."""
    server = directory.Directory(12)
    monkeypatch.setenv("SEARXNG_URL", server.url)
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    monkeypatch.setenv("TASKMILL_SEARCH_INTERVAL", "0.01s")
    script.plan, script.design = plan(table_task("List the mills"), evidence=True), directory.DESIGN
    script.listing, script.searches = directory.listing, ({"searches": ["guild of mills"]},)
    script.task = lambda asked: (
        directory.looking_up if directory.is_for_a_row(asked) else reporting
    )(asked)
    yield server
    server.close()
