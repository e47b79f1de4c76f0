"""Every ledger, in the order of their parts of a bind."""

from typing import Any

from volcano_core.engine.cards.ledger import SharedCards
from volcano_core.engine.dra.ledger import Devices
from volcano_core.engine.ledgers.ledger import Ledger
from volcano_core.engine.ledgers.numa import NumaNodes
from volcano_core.engine.model.state import State
from volcano_core.engine.volumes.ledger import Volumes

LEDGERS: list[type[Ledger[Any]]] = [Devices, Volumes, NumaNodes, SharedCards]


def new_state() -> State:
    state = State()
    for ledger in LEDGERS:
        state.ledgers.open(ledger(state))
    return state
