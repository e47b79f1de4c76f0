"""`backup` and `restore`, and the doctor's view of the database and the broker."""

import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from volcano_core.cluster.processes import free_ports

TEXT = "tab\t, line\n, back\\slash and 火山"


def volcano_web(folder, url, *arguments, input=None, **settings):
    env = {"DATA_DIR": str(folder), "DATABASE_URL": url, **settings}
    command = [Path(sys.executable).with_name("volcano-web"), *arguments]
    env = {f"VOLCANO_WEB_{name}": value for name, value in env.items()}
    return subprocess.run(command, env=env, input=input, capture_output=True)


def connect(url):
    if url.startswith("sqlite"):
        return closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None))
    return psycopg.connect(url, autocommit=True)


def everything(url):
    with connect(url) as database:
        listing = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        if url.startswith("sqlite"):
            listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
        tables = {name for (name,) in database.execute(listing).fetchall()} - {"django_migrations"}
        return {name: sorted(map(repr, database.execute(f"SELECT * FROM {name}"))) for name in tables}


@pytest.fixture(params=["sqlite", "postgresql"])
def urls(request, tmp_path):
    names = ["backed_up", "restored"]
    if request.param == "sqlite":
        return [f"sqlite:///{tmp_path / name}" for name in names]
    server = request.getfixturevalue("postgres_url")
    with connect(server) as database:
        for name in names:
            database.execute(f"CREATE DATABASE {name}")
    return [f"{server.rpartition('/')[0]}/{name}" for name in names]


def test_a_restored_database_is_the_same_and_goes_on(urls, tmp_path):
    (source, target), file = urls, tmp_path / "backup.zip"

    def succeeds(*arguments, **options):
        result = volcano_web(tmp_path, *arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    succeeds(source, "token", "admin", "--admin")
    with connect(source) as database:
        database.execute(f"UPDATE auth_user SET first_name = '{TEXT}'")
    saved = everything(source)
    succeeds(source, "backup", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    succeeds(target, "restore", file)
    assert everything(target) == saved

    succeeds(target, "token", "another")  # Its rows need numbers that are not taken.
    changed, piped = everything(target), succeeds(source, "backup", "-")
    assert b"--replace" in volcano_web(tmp_path, target, "restore", file).stderr
    data = piped.index(b"knox_authtoken" if b"knox_authtoken" in piped else b"database.sqlite3") + 60
    damaged = piped[:data] + bytes(20) + piped[data + 20 :]
    assert b"is damaged" in volcano_web(tmp_path, target, "restore", "--replace", "-", input=damaged).stderr
    assert everything(target) == changed != saved
    succeeds(target, "restore", "--replace", "-", input=piped)
    assert everything(target) == saved


def test_the_doctor_names_servers_that_are_down_but_not_their_passwords(tmp_path):
    address = f":s3cret@127.0.0.1:{free_ports(1)[0]}"
    result = volcano_web(tmp_path, f"postgres://user{address}/name", "doctor", REDIS_URL=f"redis://{address}")
    report = result.stdout.decode()
    assert result.returncode == 1 and "s3cret" not in report + result.stderr.decode()
    assert "problem  Database" in report and "Check VOLCANO_WEB_DATABASE_URL" in report
    assert "problem  Broker" in report and "Check VOLCANO_WEB_REDIS_URL" in report


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    doctor = volcano_web(tmp_path / "file/data", "", "doctor")
    assert (doctor.returncode, doctor.stderr) == (1, b"") and b"VOLCANO_WEB_DATA_DIR" in doctor.stdout
    assert b"absent/a.zip must be" in volcano_web(tmp_path, "", "backup", tmp_path / "absent/a.zip").stderr
