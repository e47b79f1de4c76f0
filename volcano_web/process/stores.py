"""Whether the database and Redis work, for alerts. They are asked only when the metrics are read."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from django.conf import settings
from django.core.cache import cache
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from apps.common.database import borrowed_connection

_KEY = "volcano-web:probe"
_PATIENCE_SECONDS = 3  # Well within a scrape's time.


@borrowed_connection()
def _database_stores() -> bool:
    """A write, since one that is full or read-only still answers."""
    return cache.touch(_KEY, None) or cache.add(_KEY, "", None)


def _redis_stores() -> bool:
    from redis import Redis

    limits = {"socket_timeout": _PATIENCE_SECONDS, "socket_connect_timeout": _PATIENCE_SECONDS}
    with Redis.from_url(settings.REDIS_URL, **limits) as client:
        return bool(client.set(_KEY, "", ex=60))


class Stores(Collector):
    """However often the metrics are read, each store has one question at a time."""

    def __init__(self) -> None:
        self._probes: dict[str, Callable[[], bool]] = {"database": _database_stores}
        if settings.REDIS_URL:
            self._probes["redis"] = _redis_stores
        self._threads = ThreadPoolExecutor(len(self._probes), thread_name_prefix="probe")
        self._answers: dict[str, Future[bool]] = {}
        self._lock = threading.Lock()

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            unanswered = {store: answer for store, answer in self._answers.items() if not answer.done()}
            answers = self._answers = {
                store: unanswered.get(store) or self._threads.submit(probe)
                for store, probe in self._probes.items()
            }
        wait(answers.values(), _PATIENCE_SECONDS)
        family = GaugeMetricFamily("volcano_web_store_up", "1 if it takes a write.", labels=["store"])
        for store, answer in answers.items():
            family.add_metric([store], answer.done() and not answer.exception() and answer.result())
        yield family
