"""A real S3 server on loopback: SeaweedFS, which is fetched from conda-forge once."""

import asyncio
import json
import shutil
import subprocess
from contextlib import suppress

import rattler
from filelock import FileLock
from obstore.store import S3Store

from support.processes import eventually, free_port
from taskmill_config.settings import Settings

_KEY, _SECRET = "taskmill", "a-secret-for-tests"


def _program():
    if installed := shutil.which("weed"):
        return installed
    prefix = Settings().cache_dir / "seaweedfs"
    prefix.mkdir(parents=True, exist_ok=True)

    async def install():
        records = await rattler.solve(
            ["conda-forge"],
            ["seaweedfs >=4.18,<5"],
            gateway=rattler.Gateway(prefix / "downloads"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, prefix / "downloads", show_progress=False)

    with FileLock(prefix / "lock"):
        if not (prefix / "whole").exists():
            asyncio.run(install())
            (prefix / "whole").touch()
    return str(prefix / "bin/weed")


class S3Process:
    """It makes a bucket when the first object is put into it."""

    def __init__(self, folder):
        credentials = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": _KEY, "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        options = {f"{part}.port{end}": free_port() for part in parts for end in ("", ".grpc")}
        options |= {"ip": "127.0.0.1", "dir": folder, "s3.config": folder / "s3.json"}
        options |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.peers": "none"}
        options |= {"master.volumeSizeLimitMB": 1000, "volume.max": 20, "volume.minFreeSpace": 0}
        self._command = [_program(), "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        self._folder = folder
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{options['s3.port']}",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_REGION": "us-east-1",
        }
        self._store = S3Store(
            "blobs",
            config={name.lower(): value for name, value in self.variables.items()},
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        self.start()

    def start(self):
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(self._command, cwd=self._folder, stderr=log)
        eventually(self._answers, 120)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def names(self, prefix):
        return [blob["path"] for blob in self._store.list(prefix).collect()]

    def _answers(self):
        with suppress(Exception):
            self._store.put("ready", b"yes")
            return True
        return False
