"""Stands before every route: the token, the origin, the body's size and the security headers."""

import hashlib
import hmac

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taskmill.web.rendering import refusal

LARGEST_JSON_MB = 1
LARGEST_UPLOAD_MB = 100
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

        answer = self._instead(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, with_headers)

    def _instead(self, request: Request) -> Response | None:
        """The reply to a request that is not to reach a route."""
        reads, path = request.method in ("GET", "HEAD"), request.scope["path"]
        if reads and (path == "/healthz" or path.startswith("/static/")):
            return None
        if reads and path == "/" and "token" in request.query_params:
            return self._sign_in(request)
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        by_header = scheme.lower() == "bearer" and _same(shown.strip(), self._token)
        if not (by_header or _same(request.cookies.get(self._cookie, ""), self._pass)):
            return refusal(request, 401, _NO_TOKEN)
        if reads:
            return None
        if not _is_own_origin(request, by_header=by_header):
            return refusal(request, 403, "A page of another site can't change anything here.")
        return _oversize(request)

    def _sign_in(self, request: Request) -> Response:
        """Trade the token for a cookie, so that it doesn't stay in the address bar."""
        response: Response = RedirectResponse("/", status_code=303)
        if _same(request.query_params["token"].strip(), self._token):
            response.set_cookie(
                self._cookie,
                self._pass,
                max_age=_COOKIE_DAYS * 86400,
                httponly=True,
                secure=request.url.scheme == "https",
            )
        elif not _same(request.cookies.get(self._cookie, ""), self._pass):
            response = refusal(request, 401, "That token is wrong, or is of an earlier start.")
        return response


def _is_own_origin(request: Request, *, by_header: bool) -> bool:
    """A script sends no origin. A browser, which sends the cookie unasked, always does."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if (origin := request.headers.get("origin")) is None:
        return by_header
    return origin.partition("://")[2] == request.headers.get("host")


def _oversize(request: Request) -> Response | None:
    """The server reads no more than the stated length, so this bounds the body."""
    if "transfer-encoding" in request.headers:
        return refusal(request, 411, "Send the body with a Content-Length, not in chunks.")
    uploads = request.headers.get("content-type", "").startswith("multipart/form-data")
    uploads &= request.scope["path"] == "/api/objectives"
    largest_mb = LARGEST_UPLOAD_MB if uploads else LARGEST_JSON_MB
    if int(request.headers.get("content-length", 0)) > largest_mb * 10**6:
        mend = "For more, use `taskmill index add`." if uploads else "Upload long material."
        return refusal(request, 413, f"The request is over {largest_mb} MB. {mend}")
    return None


def _derived(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
