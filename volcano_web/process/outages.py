"""Keeps an outage from flooding the log: each of its symptoms gets one line, and no traceback."""

import logging
import sys

from volcano_core.cluster.port import ClusterError

# By name, since most processes never import these packages.
_SERVICE_ERRORS = {
    "django.db.utils.InterfaceError",
    "django.db.utils.InternalError",
    "django.db.utils.OperationalError",
    "psycopg.OperationalError",
    "kombu.exceptions.OperationalError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
}
_UNREACHABLE = (0, 429, 502, 503, 504)
_OVER_SECONDS = 90  # Longer than any pause between two tries.
_REMINDER_SECONDS = 3600


class OncePerOutage(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._symptoms: dict[object, tuple[float, float]] = {}  # When each was last logged, and last seen.

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "status_code", None) == 503:
            return False  # Django's note of each such reply, whose cause has been logged.
        error = _outage_behind(record) if record.levelno >= logging.WARNING else None
        if error is None:
            return True
        symptom, now = (record.pathname, record.lineno, type(error)), record.created
        logged, seen = self._symptoms.get(symptom, (0.0, 0.0))
        news = now - seen > _OVER_SECONDS or now - logged > _REMINDER_SECONDS
        self._symptoms[symptom] = (now if news else logged, now)
        if news:
            cause = f" ({error})" if record.exc_info else ""
            record.msg, record.args = " ".join(f"{record.getMessage()}{cause}".split()), None
            record.exc_info = None
        return news


def _outage_behind(record: logging.LogRecord) -> object:
    named = record.args if isinstance(record.args, tuple) else ()
    if not record.exc_info and isinstance(sys.exception(), TimeoutError):
        return sys.exception()
    return next(filter(_is_outage, (record.exc_info and record.exc_info[1], *named, sys.exception())), None)


def _is_outage(error: object) -> bool:
    if isinstance(error, ClusterError):
        return error.status in _UNREACHABLE
    return any(f"{each.__module__}.{each.__name__}" in _SERVICE_ERRORS for each in type(error).__mro__)
