"""What a process sees of PostgreSQL and Redis as they fail and return."""

from contextlib import ExitStack

import psycopg
import pytest
from django.db.utils import ConnectionHandler

from tests.support import servers
from volcano_web import settings
from volcano_web.process.stores import Stores


def test_the_first_query_succeeds_after_every_connection_was_cut(
    postgres_url, monkeypatch, django_db_blocker
):
    monkeypatch.setenv("VOLCANO_WEB_DATABASE_URL", postgres_url)
    database = settings._database()
    database["OPTIONS"] |= {"application_name": "cut", "pool": database["OPTIONS"]["pool"] | {"min_size": 8}}
    connection = ConnectionHandler({"default": {}, "cut": database})["cut"]
    with ExitStack() as stack:
        stack.enter_context(django_db_blocker.unblock())
        stack.callback(connection.close_pool)
        stack.callback(connection.close)
        connection.pool.open(wait=True)
        with psycopg.connect(postgres_url) as other:
            cut = (
                "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE application_name = 'cut'"
            )
            assert other.execute(cut).fetchall() == [(True,)] * 8
        with connection.cursor() as cursor:
            assert cursor.execute("SELECT 1").fetchall() == [(1,)]


@pytest.mark.django_db(transaction=True)
def test_the_metrics_say_which_store_is_down(settings, monkeypatch):
    monkeypatch.setattr("volcano_web.process.stores._PATIENCE_SECONDS", 30)

    def working():
        [family] = stores.collect()
        return {sample.labels["store"]: sample.value for sample in family.samples}

    with servers.redis_server() as settings.REDIS_URL:
        stores = Stores()
        assert working() == working() == {"database": 1, "redis": 1}
    assert working() == {"database": 1, "redis": 0}
