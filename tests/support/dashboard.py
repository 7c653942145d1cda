"""The real dashboard, served from a thread of this process."""

import threading
from contextlib import contextmanager

import httpx2
import uvicorn

from taskmill.web.app import create_app
from taskmill.web.server import listen

TOKEN = "a-token-for-the-tests"


@contextmanager
def serving(client):
    """Yields an HTTP client that has the token."""
    with listen("127.0.0.1", 0) as listener:
        config = uvicorn.Config(
            create_app(client._database.settings, TOKEN), lifespan="off", log_config=None
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http:
            yield http
        server.should_exit = server.force_exit = True
        thread.join()
