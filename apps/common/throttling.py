"""A limit on each caller's requests. Each web process counts in memory, and they settle up through Redis."""

import logging
import threading
import time
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger(__name__)

_LOT = 50  # Requests between two calls to Redis.
_REDIS_SECONDS = 0.25
# A key's time to live is its caller's debt, so Redis pays it off by its own clock.
_ADD_DEBT = """
local debt = math.max(redis.call('PTTL', KEYS[1]), 0) + ARGV[1]
redis.call('SET', KEYS[1], '', 'PX', debt)
return debt
"""


class Buckets:
    """A token bucket for each caller. While Redis is down, each process holds them to the limit alone."""

    def __init__(self, redis_url: str) -> None:
        self._lock = threading.Lock()
        self._paid_until: dict[object, float] = {}  # When each one's requests so far would have been due.
        self._served: Counter[object] = Counter()
        self._redis: Redis | None = None
        if redis_url:
            import redis

            self._redis = redis.Redis.from_url(
                redis_url, socket_timeout=_REDIS_SECONDS, socket_connect_timeout=_REDIS_SECONDS
            )

    def take(self, caller: object, per_second: float, burst: int) -> float:
        """How long the caller must wait; zero if the request may go ahead."""
        now, cost = time.monotonic(), 1 / per_second
        with self._lock:
            due = max(self._paid_until.get(caller, now), now) + cost
            if (wait := due - now - cost * burst) > 0:
                return wait
            self._paid_until[caller] = due
            self._served[caller] += 1
            settling = self._served[caller] % _LOT == 0
        if settling and self._redis:
            self._settle(self._redis, caller, cost * _LOT)
        return 0

    def _settle(self, redis: "Redis", caller: object, seconds: float) -> None:
        from redis import RedisError

        try:
            debt: Any = redis.eval(_ADD_DEBT, 1, f"volcano-web:requests:{caller}", str(round(seconds * 1000)))
        except RedisError as error:
            logger.warning("Each web process limits requests by itself until Redis is back: %s", error)
            return
        with self._lock:
            self._paid_until[caller] = max(self._paid_until[caller], time.monotonic() + debt / 1000)


@cache
def buckets() -> Buckets:
    return Buckets(settings.REDIS_URL)


class CallerThrottle(BaseThrottle):
    """DRF's own throttles keep every request's time in the cache, which is the database."""

    _wait = 0.0

    def allow_request(self, request: Request, view: Any) -> bool:
        if request.user and request.user.is_authenticated:
            self._wait = buckets().take(request.user.pk, settings.REQUESTS_PER_SECOND, settings.REQUEST_BURST)
        return not self._wait

    def wait(self) -> float:
        return self._wait
