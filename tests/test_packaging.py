"""The installed product, away from the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.script import cite, plan


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    call(sys.executable, "-m", "uv", "build", "--wheel", "--out-dir", "dist", source)
    return next(Path("dist").glob("*.whl"))


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All of it"]):
        call(*git, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_runs_beside_the_users_own_modules(
    package, root, tmp_path, redis, model, script, docs
):
    source = tmp_path / "source"
    shutil.copytree(root, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    uv = [sys.executable, "-m", "uv"]
    call(*uv, "venv", "--python", sys.executable, "env")
    call(*uv, "pip", "install", "--python", "env", "-c", root / "constraints.txt", package(source))
    shutil.rmtree(source)
    for name in ("config", "worker", "planner"):
        Path(f"{name}.py").write_text("MINE = True\n")
    script.plan = plan("Who designed the Orn Bridge?")
    script.task = lambda asked: f"Ida Holm {cite(asked, 'designed')}"

    result = json.loads(call("env/bin/taskmill", "run", "Who?", "--docs", docs, "--json"))
    assert (result["answer"], result["citations"][0]["verified"]) == ("Ida Holm", True)
    program = (
        "import config, taskmill; print(config.MINE, taskmill.run('Who?', docs=['notes']).answer)"
    )
    assert call("env/bin/python", "-c", program) == "True Ida Holm\n"
