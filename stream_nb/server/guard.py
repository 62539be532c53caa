"""Who may ask: the token, and the defences against other sites' pages in a browser."""

import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException

from stream_nb.server.messages import check_size

TOKEN_VARIABLE = "STREAM_NB_TOKEN"

_PUBLIC_PATHS = frozenset(("/", "/healthz", "/readyz"))

Headers = dict[bytes, bytes]


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "::1", "127.0.0.1.example.com")]
    [True, True, False]
    """
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Refuses a request by its headers, before any of its body is read."""

    def __init__(self, token: str | None, on_loopback: bool) -> None:
        self._token = token.encode(errors="surrogateescape") if token else None
        self._on_loopback = on_loopback

    def check(self, path: str, headers: Headers) -> None:
        # A site that points its own name at 127.0.0.1 would pass for this origin, but for its Host.
        if self._on_loopback and not _names_loopback(headers.get(b"host", b"localhost")):
            raise HTTPException(
                403,
                "This server is on loopback, so it answers only to the Host localhost or a"
                " loopback address. For other names, give --listen another address.",
            )
        if path in _PUBLIC_PATHS or path.startswith("/static/"):
            return
        if _from_another_site(headers):
            raise HTTPException(
                403, "Pages of other sites may not call this API. Call it from their server."
            )
        if path == "/learn" or not self._on_loopback:
            self._check_token(headers.get(b"authorization", b""))
        check_size(int(headers.get(b"content-length", 0)))

    def _check_token(self, authorization: bytes) -> None:
        if self._token is None:
            raise HTTPException(
                403, f"Learning over HTTP is off. To turn it on, start with {TOKEN_VARIABLE} set."
            )
        scheme, _, given = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
            raise HTTPException(
                401,
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, with the"
                f" server's {TOKEN_VARIABLE}.",
                {"WWW-Authenticate": "Bearer"},
            )


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _from_another_site(headers: Headers) -> bool:
    """Browsers say where a request comes from, even a form's. Other clients say nothing."""
    if site := headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
