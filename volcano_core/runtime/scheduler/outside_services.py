"""Which of the services that the scheduler calls, other than the cluster, do not answer."""

import logging
import re
import time
from dataclasses import dataclass

import msgspec

from volcano_core.objects.insight import UnreachableService
from volcano_core.objects.meta import timestamp
from volcano_core.runtime.lease import Lease

logger = logging.getLogger(__name__)

# On the scheduler's Lease, where the doctor can read it with nothing but a kubeconfig.
UNREACHABLE_NOTE = "volcano.sh/unreachable-services"

_USER_INFO = re.compile(r"(?<=//)\S*@")
_QUERY = re.compile(r"(//[^\s?#]*)[?#][^\s'\"]*")
_LONGEST_ERROR = 300


@dataclass(frozen=True, slots=True)
class Service:
    name: str  # Begins a sentence: "Prometheus", "The extender".
    address: str
    effect: str  # A sentence on what happens while it is unreachable.
    remedy: str  # A sentence on what to check.


class OutsideServices:
    """Call it on the event loop. `unreachable` may be read from any thread."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._failing: dict[Service, UnreachableService] = {}
        self._publish()

    def failed(self, service: Service, error: str) -> None:
        known = self._failing.get(service)
        address, error = without_secrets(service.address), without_secrets(error)[:_LONGEST_ERROR]
        if known and known.error == error:
            return
        if not known:
            logger.warning("%s at %s is unreachable: %s", service.name, address, error)
        since = known.since if known else timestamp(time.time())
        self._failing[service] = UnreachableService(
            service.name, address, since, error, service.effect, service.remedy
        )
        self._publish()

    def clear(self, service: Service) -> None:
        """It has answered, or is no longer called."""
        if known := self._failing.pop(service, None):
            logger.info("%s at %s no longer counts as unreachable", known.name, known.address)
            self._publish()

    def _publish(self) -> None:
        self.unreachable = list(self._failing.values())
        self._lease.notes[UNREACHABLE_NOTE] = msgspec.json.encode(self.unreachable).decode()


def without_secrets(text: str) -> str:
    """Drops the user, password, query and fragment of each URL in the text."""
    return _QUERY.sub(r"\1", _USER_INFO.sub("", text))
