"""The product's settings, on a scratch folder. TEST_DATABASE_URL runs the same tests on PostgreSQL."""

import os
import tempfile
from unittest import mock

_scratch = tempfile.TemporaryDirectory(prefix="volcano-web-tests-")
_environment = {name: value for name, value in os.environ.items() if not name.startswith("VOLCANO_WEB_")} | {
    "VOLCANO_WEB_DATA_DIR": _scratch.name,
    "VOLCANO_WEB_DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
}

with mock.patch.dict(os.environ, _environment, clear=True):
    from volcano_web.settings import *  # noqa: F403
    from volcano_web.settings import DATABASES

if not os.environ.get("TEST_DATABASE_URL"):
    DATABASES["default"]["TEST"] = {"NAME": f"{_scratch.name}/test.sqlite3"}  # Threads share it.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # Quick.
