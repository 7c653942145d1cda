"""This module downloads one page, from a public address and within limits of size and time."""

import codecs
import re
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, responses
from http.cookiejar import CookieJar
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.request import Request

from taskmill.internet import addresses, proxies
from taskmill_config.errors import TaskmillError
from taskmill_config.settings import Settings

if TYPE_CHECKING:
    from httpx2 import URL

LARGEST_PAGE_MB = 20
LONGEST_DOWNLOAD_S: float = 30
LONGEST_URL = 2000
MOST_REDIRECTS = 5
_CONNECT_S = 6
_REDIRECTS = (301, 302, 303, 307, 308)
_REFRESH = re.compile(
    r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE
)
_LONGEST_REFRESH_S = 10  # a page that stays for longer is meant to be read
_HEAD_BYTES = 100_000
_HEADERS = {
    "Accept": "text/html, application/pdf, text/*;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",
    "Connection": "close",
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/json": ".json",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    "application/msword": ".doc",
    "application/vnd.ms-excel": ".xls",
    "application/rtf": ".rtf",
    "application/epub+zip": ".epub",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
}
_TEXT = (".html", ".md", ".csv", ".tsv", ".json", ".txt")

# A server that declares one of these encodings nearly always means a wider one.
_WIDER = {"iso-8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030"}


class FetchError(TaskmillError):
    """A page couldn't be fetched.

    The message says why, without the URL, and is worded to follow "URL can't be read:".
    """


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    data: bytes
    suffix: str


def download(url: str, settings: Settings) -> Page:
    deadline = time.monotonic() + LONGEST_DOWNLOAD_S
    try:
        return _follow(_parsed(url), settings, deadline)
    except (OSError, HTTPException, zlib.error) as error:
        raise FetchError(_explained(error, deadline)) from None


def _follow(url: "URL", settings: Settings, deadline: float) -> Page:
    """Return the page that the URL leads to. Cookies last only for this chain of redirects."""
    cookies = CookieJar()
    agent = "; ".join(filter(None, ["compatible", "Taskmill", settings.contact]))
    for _ in range(MOST_REDIRECTS + 1):
        request = Request(str(url))
        cookies.add_cookie_header(request)
        headers = {"User-Agent": f"Mozilla/5.0 ({agent})", **dict(request.header_items())}
        with _get(url, _open(url, settings, deadline), headers, deadline) as response:
            cookies.extract_cookies(response, request)
            location = response.getheader("Location")
            if response.status in _REDIRECTS and location:
                target = location.encode("latin-1").decode(errors="replace")
            else:
                page = _page(url, response, deadline)
                if not (target := _refresh_target(page, url)):
                    return page
        url = _parsed(target, base=url)
    raise FetchError(f"it redirects more than {MOST_REDIRECTS} times")


def _refresh_target(page: Page, url: "URL") -> str:
    """Return the other page that a meta refresh soon leads to, or "" if there is none."""
    head = page.data[:_HEAD_BYTES]
    if page.suffix != ".html" or b"refresh" not in head.lower():
        return ""
    from lxml import etree

    root = etree.fromstring(head, etree.HTMLParser(encoding="utf-8"))
    for meta in () if root is None else root.xpath("//meta[not(ancestor::noscript)]"):
        found = _REFRESH.match(meta.get("content", ""))
        if found and meta.get("http-equiv", "").lower() == "refresh":
            with suppress(FetchError):  # a link that opens an app leaves the page as it is
                target = _parsed(found[2].strip(), base=url)
                is_another = (target.netloc, target.raw_path) != (url.netloc, url.raw_path)
                if int(found[1]) <= _LONGEST_REFRESH_S and (
                    is_another or target.scheme != url.scheme
                ):
                    return str(target)
    return ""


def _parsed(text: str, base: "URL | None" = None) -> "URL":
    from httpx2 import URL, InvalidURL

    try:
        url = base.join(text) if base else URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < _port(url) < 2**16
    except (InvalidURL, ValueError):
        usable = False
    subject = "it redirects to something that" if base else "it"
    if not usable or len(text) > LONGEST_URL:
        raise FetchError(f"{subject} is not an http or https URL of up to {LONGEST_URL} characters")
    if url.userinfo:
        raise FetchError(f"{subject} holds a user name or password, and Taskmill doesn't log in")
    return url


def _port(url: "URL") -> int:
    return url.port if url.port is not None else 443 if url.scheme == "https" else 80


def _checked_addresses(url: "URL", settings: Settings, deadline: float) -> list[str]:
    found = addresses.resolve(url.raw_host.decode(), _left(deadline))
    if not (settings.allow_private_urls or all(map(addresses.is_public, found))):
        mend = "allow_private_urls opens such addresses, though not for the dashboard"
        raise FetchError(f"{url.host} is a private, loopback or link-local address; {mend}")
    return found


def _open(url: "URL", settings: Settings, deadline: float) -> socket.socket:
    """Return a socket to one of the URL's checked addresses, directly or through a proxy.

    A client or a proxy that looked the name up again could be given another address. So a proxy is
    told the name only if any address will do.
    """
    host, port = url.raw_host.decode(), _port(url)
    try:
        checked = _checked_addresses(url, settings, deadline)
    except socket.gaierror:
        if not (proxy := proxies.proxy_for(url.scheme, host)):
            raise
        if settings.allow_private_urls:
            return proxies.tunnel(proxy, host, port, _left(deadline))
        mend = "allow_private_urls leaves that to the proxy, though not for the dashboard"
        raise FetchError(f"its host name can't be looked up here to be checked; {mend}") from None
    is_here = all(map(addresses.is_loopback, checked))
    if is_here or not (proxy := proxies.proxy_for(url.scheme, host)):
        return _connect(checked, port, deadline)
    address = min(checked, key=lambda found: ":" in found)  # an IPv4 one, if there is any
    return proxies.tunnel(
        proxy, host if settings.allow_private_urls else address, port, _left(deadline)
    )


@contextmanager
def _get(
    url: "URL", link: socket.socket, headers: dict[str, str], deadline: float
) -> Iterator[HTTPResponse]:
    """Send a GET request on the socket, yield the response, and close the socket."""
    with ExitStack() as stack:
        stack.enter_context(link)
        stack.enter_context(_cut_off_at(deadline, link))
        if url.scheme == "https":
            secure = _tls().wrap_socket(link, server_hostname=url.raw_host.decode())
            link = stack.enter_context(secure)
        client = stack.enter_context(closing(HTTPConnection(url.raw_host.decode(), _port(url))))
        client.sock = link
        headers = _HEADERS | headers | {"Host": url.netloc.decode()}
        client.request("GET", url.raw_path.decode(), None, headers)
        yield stack.enter_context(client.getresponse())


def _connect(checked: list[str], port: int, deadline: float) -> socket.socket:
    for address in checked[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), min(_CONNECT_S, _left(deadline)))
    return socket.create_connection((checked[-1], port), min(_CONNECT_S, _left(deadline)))


@contextmanager
def _cut_off_at(deadline: float, link: socket.socket) -> Iterator[None]:
    """Shut the socket down at the deadline.

    A socket's time-out only bounds each read, so a server that trickles data would never hit it.
    """

    def cut() -> None:
        with suppress(OSError):
            twin.shutdown(socket.SHUT_RDWR)

    link.settimeout(_left(deadline))
    with link.dup() as twin:  # TLS takes over the original socket
        timer = threading.Timer(_left(deadline), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _page(url: "URL", response: HTTPResponse, deadline: float) -> Page:
    if response.status not in (200, 203):
        status = f"{response.status} {responses.get(response.status, '')}".strip()
        raise FetchError(f"the server answered {status}")
    data = _body(response, deadline)
    suffix = _suffix(response.headers.get_content_type(), url.path, data)
    if suffix in _TEXT:
        data = _in_utf8(data, response.headers.get_content_charset())
    return Page(str(url), data, suffix)


def _body(response: HTTPResponse, deadline: float) -> bytes:
    most = LARGEST_PAGE_MB * 10**6
    too_large = FetchError(f"it is over {LARGEST_PAGE_MB} MB")
    if (response.length or 0) > most or len(data := response.read(most + 1)) > most:
        raise too_large
    _left(deadline)  # raises if the deadline cut the page off, which looks like its end
    if response.length:
        raise FetchError("the connection broke before its end")
    packing = response.getheader("Content-Encoding", "").strip().lower()
    if packing in ("gzip", "x-gzip", "deflate"):
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # accepts a gzip or a zlib header
        if len(data := unpacker.decompress(data, most + 1)) > most:
            raise too_large
        if not unpacker.eof:
            raise FetchError("the connection broke before its end")
    elif packing in ("br", "zstd", "compress"):
        raise FetchError(f"it came compressed as {packing}, which was not asked for")
    return data


def _suffix(media_type: str, path: str, data: bytes) -> str:
    """Return the suffix that the page is read under, from its contents, media type or path.

    The media type isn't enough, as servers often call any file plain text or plain bytes.
    """
    if data.startswith(b"%PDF-"):
        return ".pdf"
    if media_type in _SUFFIXES or media_type.endswith("+json"):
        return _SUFFIXES.get(media_type, ".json")
    if (named := PurePosixPath(path).suffix.lower()) in (*_SUFFIXES.values(), ".txt"):
        return named
    if data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return ".html"
    if media_type.startswith("text/") or media_type.endswith(("/xml", "rss+xml", "atom+xml")):
        return ".txt"
    raise FetchError("it is not a web page, a document or a table")


def _in_utf8(data: bytes, charset: str | None) -> bytes:
    """Return the data as UTF-8 if it nearly is, or if the HTTP header names an encoding that fits.

    The document readers get only the bytes, so the header's encoding must be applied here.
    """
    with suppress(UnicodeError):
        data.decode()
        return data
    text = data.decode(errors="replace")
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    # Text in another encoding gives few valid UTF-8 characters.
    if good >= (bad if charset in ("utf-8", "utf8") else 2 * bad):
        return text.removeprefix("\ufeff").encode("utf-8-sig")
    if not charset or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    with suppress(ValueError, LookupError):
        return data.decode(_WIDER.get(charset.lower(), charset)).encode("utf-8-sig")
    return data


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _explained(error: Exception, deadline: float) -> str:
    if time.monotonic() >= deadline:
        return f"it took over {LONGEST_DOWNLOAD_S:g} s"
    if isinstance(error, socket.gaierror):
        return "its host name can't be looked up"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, OSError):
        return f"the connection failed ({error.strerror or error})"
    return "the server's reply is malformed"


@cache
def _tls() -> ssl.SSLContext:
    from httpx2 import create_ssl_context

    return create_ssl_context()
