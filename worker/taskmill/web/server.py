"""This module listens on a port, and serves the dashboard until it is stopped."""

import ipaddress
import logging
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from taskmill.web.app import create_app
from taskmill_config.errors import UsageError
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill")


def serve(settings: Settings, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Announce the dashboard's link, and serve it.

    A token from the settings is left out of the link, as the output may be kept in a log.
    """
    given = settings.dashboard_token
    token = given.get_secret_value() if given else secrets.token_urlsafe(24)
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        if not bound.is_loopback:
            log.warning("Other machines may reach this address, and nothing is encrypted.")
        shown = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{port}/" + ("" if given else f"?token={quote(token)}"))
        if given:
            log.info("Sign in with the value of TASKMILL_DASHBOARD_TOKEN.")
        config = uvicorn.Config(
            create_app(settings, token),
            lifespan="off",
            log_config=None,
            access_log=False,  # the first request has the token in its URL
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        mend = "Give another --port or --host."
        raise UsageError(f"Can't listen on {host}:{port}: {cause}. {mend}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or replies wait 40 ms
    return listener
