"""The process's log, on standard error: lines for people, or one JSON object a line for a collector."""

import json
import logging
from datetime import UTC, datetime

from volcano_web.environment import setting
from volcano_web.process.outages import OncePerOutage

logger = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def is_collected() -> bool:
    return setting("LOG_FORMAT") == "json"


def is_news(record: logging.LogRecord) -> bool:
    """uvloop calls it fatal when TLS writes to a connection that has just closed. Its user hears of that."""
    error = record.exc_info[1] if record.exc_info else None
    closed = isinstance(error, RuntimeError) and str(error).endswith("the handler is closed")
    return not (closed and record.getMessage().startswith("Fatal error on SSL protocol"))


def set_up_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    logging.root.handlers[0].addFilter(OncePerOutage())
    if is_collected():
        logging.root.handlers[0].setFormatter(JsonFormatter())
        logging.captureWarnings(True)
    for package in ("apps", "volcano_core", "volcano_web"):
        logging.getLogger(package).setLevel(setting("LOG_LEVEL").upper() or logging.INFO)
    logging.getLogger("asyncio").addFilter(is_news)
    logging.getLogger("django.security.DisallowedHost").setLevel(logging.CRITICAL)
    logging.getLogger("django.request").setLevel(logging.ERROR)  # A 4xx is the client's news, not ours.


def announce(news: str) -> None:
    """For whoever started the process."""
    if is_collected():
        logger.info("%s", news)
    else:
        print(news, flush=True)
