"""`volcano-web backup` and `restore`: the database at one moment, in a ZIP file, with no other program."""

import argparse
import json
import os
import shutil
import sqlite3
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import django
import psycopg
from django.db import Error, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from apps.common.database import migrate

_CONTENTS = "contents.json"
_SQLITE = "database.sqlite3"
_CHUNK = 1 << 20


class BackupError(Exception):
    """The message says what to do."""


def run(command: str, arguments: list[str]) -> None:
    purpose = {"backup": "Saves the database, which may be in use.", "restore": "Loads a backup."}[command]
    parser = argparse.ArgumentParser(f"volcano-web {command}", description=purpose)
    parser.add_argument("file", metavar="FILE", help="a ZIP file, or - for a pipe")
    if command == "restore":
        parser.add_argument(
            "--replace", action="store_true", help="even if the database has users: all in it is lost"
        )
    given = parser.parse_args(arguments)
    try:
        django.setup()
        connection.settings_dict["OPTIONS"].pop(
            "pool", None
        )  # A pool hides the cause behind its own timeout.
        if command == "backup":
            with _written(given.file) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                _back_up(archive)
        else:
            with _read(given.file) as file, ZipFile(file) as archive:
                _restore(archive, replace=given.replace)
    except (BadZipFile, zlib.error) as error:
        sys.exit(f"volcano-web {command}: {given.file} is damaged, or is not a backup: {error}")
    except (BackupError, OSError, Error, psycopg.Error, sqlite3.Error) as error:
        sys.exit(f"volcano-web {command}: {error}")


@contextmanager
def _written(name: str) -> Iterator[IO[bytes]]:
    """Only its owner can read the file, and a backup that fails leaves the earlier one in place."""
    if name == "-":
        yield sys.stdout.buffer
        return
    parent = Path(name).absolute().parent
    if Path(name).is_dir() or not os.access(parent, os.W_OK):
        raise BackupError(f"{name} must be a file in a folder that this user can write")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, name)


@contextmanager
def _read(name: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() if name == "-" else open(name, "rb") as file:
        if name == "-":  # A ZIP file is read from its end.
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield file


def _back_up(archive: ZipFile) -> None:
    if not MigrationRecorder(connection).has_table():
        raise BackupError("the database is empty; check VOLCANO_WEB_DATABASE_URL or VOLCANO_WEB_DATA_DIR")
    if connection.vendor == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            with closing(sqlite3.connect(Path(folder, _SQLITE))) as copy:
                connection.connection.backup(copy)
            archive.write(Path(folder, _SQLITE), _SQLITE)
        _describe(archive, {})
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        tables = {}
        for table in _our_tables():
            tables[table] = [
                each.name for each in connection.introspection.get_table_description(cursor, table)
            ]
            with (
                archive.open(table, "w", force_zip64=True) as member,
                cursor.copy(f"COPY {_with_columns(table, tables[table])} TO STDOUT") as rows,
            ):
                for row in rows:
                    member.write(row)
        _describe(archive, tables)


def _describe(archive: ZipFile, tables: dict[str, list[str]]) -> None:
    migrations = list(MigrationRecorder(connection).applied_migrations())
    contents = {"database": connection.display_name, "migrations": migrations, "tables": tables}
    archive.writestr(_CONTENTS, json.dumps(contents))


def _our_tables() -> list[str]:
    """Those that the applied migrations made. The schema may hold others', and the code may be newer."""
    loader = MigrationExecutor(connection).loader
    if set(loader.applied_migrations) - set(loader.disk_migrations):
        raise BackupError(
            "a newer version has migrated this database; use that version, or an empty database"
        )
    models = loader.project_state(list(loader.applied_migrations)).apps.get_models(include_auto_created=True)
    return sorted({model._meta.db_table for model in models} & set(connection.introspection.table_names()))


def _with_columns(table: str, columns: list[str]) -> str:
    return f"{_quoted(table)} ({', '.join(map(_quoted, columns))})"


def _quoted(name: str) -> str:
    return psycopg.sql.Identifier(name).as_string()


def _restore(archive: ZipFile, *, replace: bool) -> None:
    if _CONTENTS not in archive.namelist():
        raise BadZipFile(f"it has no {_CONTENTS}")
    contents = json.loads(archive.read(_CONTENTS))
    migrations = [(app, name) for app, name in contents["migrations"]]
    if contents["database"] != connection.display_name:
        raise BackupError(
            f"this is a backup of {contents['database']}, and the database is {connection.display_name}"
        )
    if set(migrations) - set(MigrationExecutor(connection).loader.disk_migrations):
        raise BackupError("a newer version made this backup; restore it with that version")
    if not replace and _has_users():
        raise BackupError("the database is in use; give --replace to lose all that it holds")
    if connection.vendor == "sqlite":
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(sqlite3.connect(archive.extract(_SQLITE, folder))) as copy,
        ):
            copy.backup(connection.connection)
    else:
        _restore_tables(archive, migrations, contents["tables"])
    migrate()


def _has_users() -> bool:
    from django.contrib.auth.models import User

    return User._meta.db_table in connection.introspection.table_names() and User.objects.exists()


def _restore_tables(
    archive: ZipFile, migrations: list[tuple[str, str]], tables: dict[str, list[str]]
) -> None:
    """In one transaction: makes the tables as they were then, and fills them."""
    with transaction.atomic(), connection.cursor() as cursor:
        for table in (*_our_tables(), "django_migrations"):
            cursor.execute(f"DROP TABLE IF EXISTS {_quoted(table)} CASCADE")
        executor = MigrationExecutor(connection)
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        executor.migrate(
            migrations, [step for step in plan if (step[0].app_label, step[0].name) in migrations]
        )
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # Some migrations make them immediate.
        for table, columns in tables.items():
            with (
                archive.open(table) as member,
                cursor.copy(f"COPY {_with_columns(table, columns)} FROM STDIN") as rows,
            ):
                shutil.copyfileobj(member, rows, _CHUNK)
            for sequence in connection.introspection.get_sequences(cursor, table):
                highest = f"SELECT max({_quoted(sequence['column'])}) FROM {_quoted(table)}"
                cursor.execute(f"SELECT setval(%s, ({highest}))", [_quoted(sequence["name"])])
        cursor.execute("ANALYZE " + ", ".join(map(_quoted, tables)))
