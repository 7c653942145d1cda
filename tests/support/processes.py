"""Real processes for the tests: Redis, and Taskmill's own commands."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import redis

from taskmill.local import redis_server
from taskmill_config.settings import Settings


def eventually(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(*names):
    """The first that is installed. With none, the test is skipped, except in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH.")
    return path


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "own.crt", folder / "own.key"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *options], check=True, capture_output=True)
    return certificate, key


class RedisProcess:
    def __init__(self, folder, *options, url=None, config=None):
        self.port = free_port()
        self.url = (url or "redis://127.0.0.1:{port}").format(port=self.port)
        options = [option.format(port=self.port, spare=free_port()) for option in map(str, options)]
        if config:
            (folder / "redis.conf").write_text(config)
        self._command = [redis_server.program(Settings())]
        self._command += [str(folder / "redis.conf")] if config else ["--save", ""]
        self._command += ["--bind", "127.0.0.1"]
        self._command += ["--port", str(self.port), "--dir", str(folder), *options]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        self.client = redis.Redis.from_url(self.url)
        eventually(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stall(self, seconds):
        """Answer nobody, but keep every connection, as it does while its disk is busy."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            time.sleep(seconds)
        finally:
            self._process.send_signal(signal.SIGCONT)

    def demote(self):
        """Make it read-only, as the replica of a primary that isn't there."""
        self.client.replicaof("127.0.0.1", free_port())

    def promote(self):
        self.client.replicaof("NO", "ONE")

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class Commands:
    """Runs `taskmill` with this process's environment and folder, and ends what it started."""

    def __init__(self, log_folder):
        self._log_folder, self._started = log_folder, []

    def __call__(self, *arguments, status=0, stdin=""):
        command = [sys.executable, "-m", "taskmill", *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def start(self, *arguments, program=("-m", "taskmill")):
        log = self._log_folder / f"process-{len(self._started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, *program, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        process.output = log.read_text
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
