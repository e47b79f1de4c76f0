"""What can be wrong with a run that is asked for."""

import re
from collections.abc import Iterator

from apps.queues.policy_store import PolicyStore
from apps.simulations import orders, present
from apps.simulations.orders import ReplayedPeriod, SimulationSettings, Upload
from volcano_core.admission.errors import FieldError
from volcano_core.objects.queues import GLOBAL_POLICY

_OWN_NAME = re.compile(r"\w[\w .-]{0,39}")  # No spreadsheet takes it for a formula.
_NAMED = {
    orders.CURRENT: "The scheduler's configuration, with each queue's own policy",
    "default": "The built-in configuration",
    "no-reservation": "The built-in one, without reservations",
    "volcano": "What Volcano's Helm chart configures",
    "fifo": "Volcano's, with every queue first in, first out",
}


def source_errors(settings: SimulationSettings, uploads: list[Upload]) -> Iterator[FieldError]:
    if bool(settings.history) == bool(uploads):
        yield FieldError("history", "give either a period, or files")
    elif settings.history:
        if settings.date_order:
            yield FieldError("dateOrder", "applies only to a file")
        if not present.submitted_in(settings.history).exists():
            yield FieldError("history", "no job was submitted in that period")
        yield from size_errors(settings.history, "history")


def size_errors(period: ReplayedPeriod, field: str) -> Iterator[FieldError]:
    if (count := present.submitted_in(period).count()) > orders.MAX_JOBS:
        yield FieldError(field, f"the period has {count:,} jobs, and the limit is {orders.MAX_JOBS:,}")


def configuration_errors(settings: SimulationSettings, store: PolicyStore) -> Iterator[FieldError]:
    choices, names = named_configurations(store), [each.name for each in settings.configurations]
    for index, each in enumerate(settings.configurations):
        at = f"configurations[{index}]"
        if each.name in names[:index]:
            yield FieldError(f"{at}.name", "is there twice")
        elif each.text is None:
            if each.name not in choices:
                yield FieldError(f"{at}.name", f"needs a text, or must be one of {', '.join(choices)}")
        elif each.name in choices or not _OWN_NAME.fullmatch(each.name):
            yield FieldError(
                f"{at}.name", "must be a new name of up to 40 letters, digits, spaces and hyphens"
            )
        elif error := store.check(GLOBAL_POLICY, each.text)[0]:
            yield FieldError(f"{at}.text", error)


def named_configurations(store: PolicyStore) -> dict[str, str]:
    return _NAMED | {
        orders.POLICY + name: f"The current one, with every queue under the policy {name}"
        for name in sorted(store.names - {GLOBAL_POLICY})
    }
