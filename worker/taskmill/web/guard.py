"""This module checks each request's token, origin and size, and adds the security headers."""

import hashlib
import hmac
from urllib.parse import parse_qsl, quote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taskmill.web.refusals import Refusal, reply
from taskmill.web.uploads import largest_upload

LARGEST_JSON_MB = 1
_COOKIE_DAYS = 30
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = (
    "This needs the dashboard's token. Open the link that `taskmill dashboard` printed, "
    "or send the header Authorization: Bearer TOKEN."
)
_SIGN_IN = "Paste the link that the dashboard printed, or the token at its end."
_UPLOAD_PATHS = ("/objectives", "/api/objectives")


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        # Cookies ignore ports, so each dashboard on a host needs a name of its own.
        self._cookie = f"taskmill-{_derived(token, 'name')[:8]}"
        self._pass = _derived(token, "cookie")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        answer = await self._intercept(Request(scope, receive)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        """Return the reply to a request that must not reach a route, or None to let it through."""
        reads, path = request.method in ("GET", "HEAD"), request.scope["path"]
        if reads and (path == "/healthz" or path.startswith("/static/")):
            return None
        if reads and path == "/" and "token" in request.query_params:
            return self._sign_in(request, request.query_params["token"], "")
        if request.method == "POST" and path == "/sign-in":
            return _oversize(request) or await self._sign_in_by_form(request)
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        by_header = scheme.lower() == "bearer" and _same(shown.strip(), self._token)
        if not (by_header or self._has_the_cookie(request)):
            wanted = f"{quote(path)}?{request.url.query}".removesuffix("?") if reads else ""
            return reply(request, Refusal(401, _NO_TOKEN, _SIGN_IN, leads_to=wanted))
        if reads:
            return None
        if not _is_own_origin(request, by_header=by_header):
            return reply(
                request, Refusal(403, "A page of another site can't change anything here.")
            )
        return _oversize(request)

    def _has_the_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(self._cookie, ""), self._pass)

    async def _sign_in_by_form(self, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        token = form.get("token", "").strip()
        if not _same(token, self._token):  # it may be the whole link that the dashboard printed
            token = dict(parse_qsl(token.partition("?")[2])).get("token", token)
        return self._sign_in(request, token, form.get("next", ""))

    def _sign_in(self, request: Request, token: str, wanted: str) -> Response:
        """Trade the token for a cookie. The redirect is relative, so it can't leave this host."""
        response = RedirectResponse(f"./{wanted.lstrip('/')}", status_code=303)
        if _same(token.strip(), self._token):
            response.set_cookie(
                self._cookie,
                self._pass,
                max_age=_COOKIE_DAYS * 86400,
                path=None,  # the browser then takes this folder, which is a proxy's prefix
                httponly=True,
                secure=request.url.scheme == "https",
            )
        elif not self._has_the_cookie(request):
            wrong = "That token is wrong, or is from before the dashboard was restarted."
            return reply(request, Refusal(401, wrong, leads_to=wanted))
        return response


def _is_own_origin(request: Request, *, by_header: bool) -> bool:
    """Return whether a request comes from the dashboard's own pages, or from a script.

    A script sends no origin. A browser, which sends the cookie unasked, always does.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if (origin := request.headers.get("origin")) is None:
        return by_header
    return origin.partition("://")[2] == request.headers.get("host")


def _oversize(request: Request) -> Response | None:
    """Return a refusal if the body's stated length is too large. The server reads no further."""
    if "transfer-encoding" in request.headers:
        return reply(request, Refusal(411, "Send the body with a Content-Length, not in chunks."))
    is_a_form = request.headers.get("content-type", "").startswith("multipart/form-data")
    is_an_upload = is_a_form and request.scope["path"] in _UPLOAD_PATHS
    largest_mb = largest_upload() // 10**6 if is_an_upload else LARGEST_JSON_MB
    if int(request.headers.get("content-length", 0)) > largest_mb * 10**6:
        mend = (
            "The dashboard's disk has no room for more."
            if is_an_upload
            else "Upload long material."
        )
        return reply(request, Refusal(413, f"The request is over {largest_mb:,} MB. {mend}"))
    return None


def _derived(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
