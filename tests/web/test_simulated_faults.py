"""Seeded schedules of faults against the read model, the accounts and the audit log."""

import pytest

from tests.faults.simulation.database import DatabaseRun
from tests.faults.simulation.run import play_for


@pytest.mark.timeout(0)  # It ends by itself, however much time it is given.
def test_schedules(transactional_db):
    play_for(4, DatabaseRun)
