"""Takes out of the scheduler's answers what the caller may not know."""

import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from apps.common.gateway import gateway
from apps.queues.models import Queue
from apps.tenants.access import Access
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.objects.insight import Explanation
from volcano_core.objects.queues import ROOT_QUEUE


def without_foreign_queues(explained: Sequence[tuple[Explanation, str]], access: Access) -> list[Explanation]:
    """Each comes with its job's queue. A tenant learns of the queues above that, and of those it sees."""
    named = [{r.queue for r in each.reasons if r.queue} - {own, ROOT_QUEUE} for each, own in explained]
    if access.admin or not any(named):
        return [each for each, _ in explained]
    tree = QueueTree(gateway().queues)
    rows = access.restrict(Queue.live()).filter(key__in=set().union(*named))
    visible = set(rows.values_list("key", flat=True))

    def above(id: str) -> set[str]:
        return {each.id for each in tree.ancestors(tree.queues[id])} if id in tree.queues else set()

    return [
        _hiding(each, queues - visible - above(own))
        for (each, own), queues in zip(explained, named, strict=True)
    ]


def _hiding(explanation: Explanation, hidden: set[str]) -> Explanation:
    if not hidden:
        return explanation
    # A name may hold dots, and may end a sentence.
    names = "|".join(map(re.escape, hidden))
    hide = partial(re.compile(rf"(?<![\w/.-])(?:{names})(?![\w/-]|\.\w)").sub, "(another)")
    reasons = [
        replace(each, message=hide(each.message), queue=None if each.queue in hidden else each.queue)
        for each in explanation.reasons
    ]
    remedies = [hide(each) for each in explanation.remedies]
    return replace(explanation, summary=hide(explanation.summary), reasons=reasons, remedies=remedies)
