"""This module opens Fetch's connections through the proxy that the environment names."""

import socket
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

_KINDS = {"http": ("HTTP", 80), "socks5": ("SOCKS5", 1080), "socks5h": ("SOCKS5", 1080)}


class ProxyFailed(OSError):
    """The proxy made no tunnel. The message never holds the proxy's password."""


def proxy_for(scheme: str, host: str) -> SplitResult | None:
    """Return the proxy for a URL's scheme and host, or None if it is reached directly."""
    named = getproxies()
    if not (proxy := named.get(scheme) or named.get("all")) or proxy_bypass(host):
        return None
    try:
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme in _KINDS and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    variable = f"{scheme.upper()}_PROXY" if named.get(scheme) else "ALL_PROXY"
    raise ProxyFailed(f"write {variable} as http://HOST:PORT or socks5://HOST:PORT")


def tunnel(proxy: SplitResult, address: str, port: int, seconds: float) -> socket.socket:
    """Return a socket that the proxy has connected to the address."""
    import socks

    kind, usual_port = _KINDS[proxy.scheme]
    try:
        link = socks.create_connection(
            (address, port),
            timeout=seconds,
            proxy_type=socks.PROXY_TYPES[kind],
            proxy_addr=proxy.hostname,
            proxy_port=proxy.port or usual_port,
            proxy_username=proxy.username and unquote(proxy.username),
            proxy_password=proxy.password and unquote(proxy.password),
        )
    except OSError as error:
        said = str(error).partition("\n")[0]
        raise ProxyFailed(f"the proxy made no tunnel to {address}: {said}") from None
    return socket.socket(fileno=link.detach())
