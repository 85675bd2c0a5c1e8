"""Who may talk to the rating server, and how often."""

import ipaddress
import math
import secrets
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

MAX_CLIENTS = 10_000


class RateLimit:
    """A bucket for each client, which holds a sixth of a minute's requests."""

    def __init__(self, a_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.a_minute, self._clock = a_minute, clock
        # Never fewer than opening the page takes.
        self._burst = max(a_minute / 6, min(a_minute, 10))
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait(self, client: str) -> float:
        """Seconds until this client may ask again. 0 lets this request in, and counts it."""
        now = self._clock()
        left, then = self._buckets.pop(client, (self._burst, now))
        left = min(left + (now - then) * self.a_minute / 60, self._burst)
        self._buckets[client] = left - (left >= 1), now
        if len(self._buckets) > MAX_CLIENTS:
            del self._buckets[next(iter(self._buckets))]
        return max(1 - left, 0) * 60 / self.a_minute


class AccessControl:
    def __init__(self, token: str = "", limit: RateLimit | None = None) -> None:
        """With no token, only pages of this machine may ask."""
        self._token, self._limit = token, limit

    def admit(self, request: Request) -> None:
        if self._limit and (wait := self._limit.wait(request.client.host if request.client else "")):
            cause = f"too many requests: the limit is {self._limit.a_minute} a minute"
            raise HTTPException(429, cause, {"Retry-After": str(math.ceil(wait))})
        if self._token:
            bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
            given = request.query_params.get("token") or bearer
            if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
                cause = "the token is wrong or missing; use the whole link that you were sent"
                raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
            return
        # Any web site that the artist has open could otherwise rate, or read the scene.
        host, origin = request.headers.get("host", "localhost"), request.headers.get("origin")
        if not _is_loopback(host):
            raise HTTPException(403, "this study is only served to its own machine; share it with --share")
        if origin is not None and origin.partition("://")[2] != host:
            raise HTTPException(403, "requests from another site's page are refused")


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
