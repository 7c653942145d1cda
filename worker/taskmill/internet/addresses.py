"""This module decides which IP addresses a page may be fetched from."""

import socket
import threading
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Python's releases disagree on whether the first three are global. The last is Azure's host agent.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "2001::/23", "3fff::/20", "168.63.129.16/32")))


def is_public(address: str) -> bool:
    """Return whether an IP address is on the public internet.

    An IPv6 address that carries an IPv4 one is judged by the IPv4 address.
    """
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if (carried := _carried(ip)) is not None:
            ip = carried
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _SPECIAL)


def is_loopback(address: str) -> bool:
    ip = ip_address(address)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def resolve(host: str, seconds: float) -> list[str]:
    """Return the host's IP addresses, waiting at most `seconds`.

    The resolver takes no time-out, so it is called in a thread that can be abandoned.
    """
    answer: Future[list[str]] = Future()

    def ask() -> None:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            answer.set_result(list(dict.fromkeys(str(entry[4][0]) for entry in found)))
        except (OSError, ValueError) as error:
            answer.set_exception(socket.gaierror(str(error)))

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(seconds)


def _carried(ip: IPv6Address) -> IPv4Address | None:
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour
