import logging

import pytest
import redis

from volcano_core.cluster.port import ClusterError
from volcano_web.process.logs import is_news
from volcano_web.process.outages import OncePerOutage

CASES = {
    "an outage is told once": (redis.ConnectionError("refused"), [0, 10, 70, 130], [0]),
    "and so is the next": (redis.ConnectionError("refused"), [0, 10, 200, 210], [0, 200]),
    "a long one is recalled": (ClusterError(0, "NoAnswer", "silence"), range(0, 4000, 50), [0, 3650]),
    "a refusal is no outage": (ClusterError(403, "Forbidden", "no"), [0, 1], [0, 1]),
    "nor is a bug": (KeyError("name"), [0, 1], [0, 1]),
}


@pytest.mark.parametrize(("error", "times", "logged"), CASES.values(), ids=CASES)
def test_when_a_repeated_error_is_logged(error, times, logged):
    once = OncePerOutage()

    def passes(time):
        fields = {"levelno": logging.ERROR, "msg": "Failed", "exc_info": (type(error), error, None)}
        return once.filter(logging.makeLogRecord(fields | {"created": 10**9 + time}))

    assert list(filter(passes, times)) == logged


def test_only_a_tls_write_to_a_closed_connection_is_left_out():
    def logged(message, error):
        return is_news(logging.makeLogRecord({"msg": message, "exc_info": (type(error), error, None)}))

    closed = RuntimeError("unable to perform operation on <TCPTransport closed=True>; the handler is closed")
    assert not logged("Fatal error on SSL protocol\nprotocol: <SSLProtocol>", closed)
    assert logged("Fatal error on SSL protocol", RuntimeError("another fault"))
    assert logged("Task exception was never retrieved", closed)
