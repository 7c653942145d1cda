"""Downloads. Every name here resolves to the test's own server, or to nothing."""

import gzip
import socket
import ssl
import subprocess
import time
import zlib
from base64 import b64encode
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import free_port
from support.server import LoopbackServer, QuietHandler
from support.web import HTML
from taskmill.internet import addresses, fetching
from taskmill.internet.addresses import is_public
from taskmill.internet.fetching import FetchError, Page, download
from taskmill.internet.links import links_of
from taskmill.internet.urls import as_sent, is_web_url, urls_in
from taskmill_config.settings import Settings

STRICT, LAX = Settings(), Settings(allow_private_urls=True)
OUTER, INNER = (
    "127.0.0.1",
    "::ffff:127.0.0.1",
)  # one server; `names` makes the first count as public


@pytest.fixture
def names(monkeypatch):
    """Each name's answers, one for each look-up."""
    answers, real = {}, socket.getaddrinfo

    def look_up(host, port, *rest, **options):
        if host in (OUTER, INNER):
            return real(host, port, *rest, **options)
        if not answers.get(host):
            raise socket.gaierror("unknown")
        return [(0, 0, 0, "", (address, 0)) for address in answers[host].pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(addresses, "is_public", lambda found: found == OUTER or is_public(found))
    return answers


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7"),
        *("0.0.0.0", "100.64.0.1", "198.18.0.1", "192.0.0.100", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fe80::1%eth0", "fc00::1", "fec0::1", "ff0e::1", "::10.0.0.1"),
        *("2001:db8::1", "2001::1", "64:ff9b:1::1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1"])
def test_public_addresses(address):
    assert is_public(address)


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(ip):
    wrapped = [f"::ffff:{ip}", f"64:ff9b::{ip}", str(IPv6Address(0x2002 << 112 | int(ip) << 80))]
    assert [is_public(address) for address in wrapped] == [is_public(str(ip))] * 3


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelled(server, host):
    with pytest.raises(FetchError, match="allow_private_urls"):
        download(f"http://{host}:{server.server_port}/", STRICT)
    assert not server.visits


def test_one_private_address_among_a_names_addresses_is_enough(server, names):
    names["mixed.test"] = [[OUTER, INNER]]
    with pytest.raises(FetchError, match="private"):
        download(f"http://mixed.test:{server.server_port}/", STRICT)
    assert not server.visits


def test_the_address_that_was_checked_is_the_one_connected_to(server, names):
    names["shifty.test"] = [[OUTER], [INNER]]
    server.routes["/"] = (200, b"hello", HTML)
    assert download(f"http://shifty.test:{server.server_port}/", STRICT).data == b"hello"
    assert names["shifty.test"] == [[INNER]]
    assert server.visits[0].headers["Host"] == f"shifty.test:{server.server_port}"


@pytest.mark.parametrize("second", ["outer.test", "inner.test"])
def test_each_redirect_is_checked(server, names, second):
    names.update({"outer.test": [[OUTER], [INNER]], "inner.test": [[INNER]]})
    server.routes["/"] = (302, b"", {"Location": f"http://{second}:{server.server_port}/in"})
    with pytest.raises(FetchError, match=f"{second} is a private"):
        download(f"http://outer.test:{server.server_port}/", STRICT)
    assert server.targets == ["/"]


def test_tls_is_checked_against_the_name(server, names, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1"
    subject = "-subj /CN=good.test -addext subjectAltName=DNS:good.test"
    subprocess.run(f"{make} {subject}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    monkeypatch.setattr(fetching, "_tls", fetching._tls.__wrapped__)
    names.update({"good.test": [[OUTER]], "other.test": [[OUTER]]})
    server.routes["/"] = (200, b"hello", HTML)
    assert download(f"https://good.test:{server.server_port}/", STRICT).data == b"hello"
    with pytest.raises(FetchError, match="certificate"):
        download(f"https://other.test:{server.server_port}/", STRICT)


def refresh(content):
    return f'<meta http-equiv="Refresh" content="{content}">'


@pytest.mark.parametrize(
    ("head", "last"),
    [
        (refresh("0; URL='new'"), "/new"),
        (refresh("900; url=new"), "/"),
        (refresh("5"), "/"),
        (refresh("5; url=/#top"), "/"),
        (f"<noscript>{refresh('0; url=new')}</noscript>", "/"),
    ],
)
def test_a_prompt_meta_refresh_is_a_redirect(server, head, last):
    server.routes = {"/": (200, head.encode(), HTML), "/new": (200, b"here", HTML)}
    assert download(f"{server.url}/", LAX).url == server.url + last


def test_a_meta_refresh_is_checked_like_a_redirect(server, names):
    names.update({"outer.test": [[OUTER]], "inner.test": [[INNER]]})
    server.routes["/"] = (200, refresh(f"0;url=//inner.test:{server.server_port}/").encode(), HTML)
    with pytest.raises(FetchError, match=r"inner\.test is a private"):
        download(f"http://outer.test:{server.server_port}/", STRICT)


def test_a_cookie_goes_back_only_to_its_site_and_only_in_that_download(server, names):
    names.update({"a.test": [[OUTER]] * 4, "b.test": [[OUTER]] * 2})
    here = {"Location": "/", "Set-Cookie": "seen=1"}
    away = {"Location": f"http://b.test:{server.server_port}/end"}
    server.routes["/"] = lambda visit, _: (302, b"", away if visit.headers["Cookie"] else here)
    server.routes["/end"] = (200, b"here", HTML)
    for _ in range(2):
        download(f"http://a.test:{server.server_port}/", STRICT)
    assert [visit.headers["Cookie"] for visit in server.visits] == [None, "seen=1", None] * 2


@pytest.mark.parametrize("kind", ["text/html", "text/html; charset=utf-8"])
def test_one_bad_byte_spoils_only_itself(server, kind):
    server.routes["/"] = (200, "Größe: £5 ".encode() + b"\x92", {"Content-Type": kind})
    assert download(server.url, LAX).data.decode("utf-8-sig") == "Größe: £5 \ufffd"


def test_the_contact_is_in_the_user_agent(server):
    server.routes["/"] = (200, b"here", HTML)
    download(server.url, Settings(allow_private_urls=True, contact="ann@example.com"))
    assert server.visits[0].headers["User-Agent"].endswith("Taskmill; ann@example.com)")
    with pytest.raises(ValueError, match="email address or a URL"):
        Settings(contact="ann\r\nX: y")


def test_a_proxy_is_asked_only_for_the_address_that_was_checked(names, monkeypatch):
    asked = []

    class Proxy(QuietHandler):
        """It opens no connection, and answers in the place of a plain HTTP site."""

        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"].split()[1]))
            self.close_connection = not self.path.endswith(":80")
            self.send_response(403 if self.close_connection else 200)
            self.end_headers()

        def do_GET(self):
            self.send(200, self.headers["Host"].encode(), HTML)

    proxy, login = LoopbackServer(Proxy), b64encode(b"me:p@ss").decode()
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//me:p%40ss@"))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setattr(addresses, "is_public", lambda found: found == OUTER)
    monkeypatch.setattr(addresses, "is_loopback", lambda found: False)
    names.update({"a.test": [[OUTER]] * 2, "inner.test": [[INNER]]})
    assert download("http://a.test/", STRICT).data == b"a.test"
    for host, why in {"a": "no tunnel.*403", "inner": "private", "far": "looked up here"}.items():
        with pytest.raises(FetchError, match=why):
            download(f"https://{host}.test/", STRICT)
    assert download("http://far.test/", LAX).data == b"far.test"
    proxy.close()
    assert asked == [(to, login) for to in (f"{OUTER}:80", f"{OUTER}:443", "far.test:80")]


def test_a_redirect_gives_the_last_url(server):
    server.routes = {"/a/b": (301, b"", {"Location": "c"}), "/a/c": (200, b"here", HTML)}
    assert download(f"{server.url}/a/b", LAX) == Page(f"{server.url}/a/c", b"here", ".html")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ((403, b"no"), "403 Forbidden"),
        ((302, b"", {"Location": "/"}), "more than 5 times"),
        ((302, b"", {"Location": "file:///notes.txt"}), "not an http or https URL"),
        ((200, b"", {"Content-Length": "2000000"}), "over 1 MB"),
        ((200, b"x" * 1_000_001, {"Content-Length": "unknown"}), "over 1 MB"),
        ((200, gzip.compress(bytes(5_000_000)), {"Content-Encoding": "gzip"}), "over 1 MB"),
        ((200, b"plain", {"Content-Encoding": "gzip"}), "malformed"),
        ((200, b"half", {"Content-Length": "8"}), "broke"),
        ((200, b"\x89PNG", {"Content-Type": "image/png"}), "not a web page"),
        (None, "connection failed"),
    ],
)
def test_a_failure_has_a_reason(server, monkeypatch, reply, why):
    monkeypatch.setattr(fetching, "LARGEST_PAGE_MB", 1)
    server.routes["/"] = reply
    with pytest.raises(FetchError, match=why):
        download(server.url, LAX)


@pytest.mark.parametrize(
    ("url", "why"),
    [
        *((url, "not an http") for url in ("", "notes.txt", "ftp://a.test", "http://")),
        ("http://a.test:99999/", "not an http"),
        ("http://a.test/\r\nX: y", "not an http"),
        ("http://me:secret@a.test/", "password"),
        ("http://unknown.test/", "looked up"),
        pytest.param(f"http://127.0.0.1:{free_port()}/", "connection failed", id="closed"),
    ],
)
def test_a_bad_url_has_a_reason(names, url, why):
    with pytest.raises(FetchError, match=why):
        download(url, LAX)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off(server, monkeypatch, start):
    def drip(_, handler):
        handler.wfile.write(start)
        while handler.wfile.write(b"x"):
            time.sleep(0.02)

    monkeypatch.setattr(fetching, "LONGEST_DOWNLOAD_S", 0.3)
    server.routes["/"] = drip
    with pytest.raises(FetchError, match=r"took over 0\.3 s"):
        download(server.url, LAX)


@pytest.mark.parametrize(
    ("path", "kind", "data", "suffix"),
    [
        ("/get", "application/octet-stream", b"%PDF-1.7", ".pdf"),
        ("/rows.csv", "text/plain", b"a,b", ".csv"),
        ("/rows.csv", "text/html", b"<p>Log in", ".html"),
        ("/api", "application/geo+json", b"{}", ".json"),
        ("/notes", "text/plain", b"words", ".txt"),
    ],
)
def test_the_format_is_told_by_content_then_type_then_name(server, path, kind, data, suffix):
    server.routes[path] = (200, data, {"Content-Type": kind})
    assert download(server.url + path, LAX).suffix == suffix


@pytest.mark.parametrize(("packing", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compression_and_the_headers_charset_are_undone(server, packing, pack):
    headers = {"Content-Type": "text/html; charset=Shift_JIS", "Content-Encoding": packing}
    server.routes["/"] = (200, pack("東京は晴れ".encode("shift_jis")), headers)
    assert download(server.url, LAX).data.decode("utf-8-sig") == "東京は晴れ"


def test_urls_are_found_in_prose():
    text = "See [https://a.test/x](https://a.test/y), (https://b.test/C_(d)), www.c.test. Or not."
    found = ["https://a.test/x", "https://a.test/y", "https://b.test/C_(d)", "https://www.c.test/"]
    assert urls_in(text) == found


def test_links_are_made_absolute():
    anchors = '<a href="b#top">Größe</a><a href="mailto:a@a.test">x</a><a href="http://[">y</a>'
    page = Page("https://a.test/", f'<base href="/docs/">{anchors}'.encode(), ".html")
    assert links_of(page) == {"https://a.test/docs/b": "Größe"}


_PIECES = st.sampled_from(["http://", "www.", "a.test", "<a href=", "<base href=", *'"/>[]()#:'])


@given(st.lists(_PIECES | st.text(max_size=3)).map("".join), st.binary(max_size=4))
def test_any_text_gives_only_web_urls_that_are_ready_to_send(text, noise):
    page = Page("https://a.test/", text.encode() + noise, ".html")
    assert all(is_web_url(url) and as_sent(url) == url for url in [*urls_in(text), *links_of(page)])
