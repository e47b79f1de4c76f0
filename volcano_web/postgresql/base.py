"""Django's PostgreSQL backend, with a pool that is whole again at once after the server's restart."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: Any) -> Any:
        """The pool's own check pauses longer after each dead connection, so four would fail the request."""
        connection = super().get_new_connection(conn_params)
        if pool := self.pool:
            try:
                pool.check_connection(connection)
            except psycopg.Error:
                pool.drain()
                pool.putconn(connection)
                return super().get_new_connection(conn_params)
        return connection
