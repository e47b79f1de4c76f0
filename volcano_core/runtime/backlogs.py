"""How much work waits inside this process. It is counted only when the metrics are read."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

_T = TypeVar("_T")

_owners: WeakKeyDictionary[Any, Callable[[Any], dict[str, int]]] = WeakKeyDictionary()


def show_backlog(owner: _T, lengths: Callable[[_T], dict[str, int]]) -> None:
    """For as long as `owner` lives. `lengths` is called on another thread."""
    _owners[owner] = lengths


class Backlogs(Collector):
    def collect(self) -> Iterator[Metric]:
        waiting: Counter[str] = Counter()
        for owner, lengths in _owners.copy().items():
            waiting.update(lengths(owner))
        family = GaugeMetricFamily("volcano_web_backlog", "Work that waits in this process.", labels=["work"])
        for work, length in waiting.items():
            family.add_metric([work], length)
        yield family
