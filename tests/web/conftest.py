"""Django is set up here instead of in pyproject.toml, so that the core's tests never load it."""

import os

import django
import pytest

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.web.settings"
django.setup()

from tests.web.harness import World  # noqa: E402


@pytest.fixture
def world(transactional_db):
    """The web and the projector on a sandbox cluster, with a scheduler whose answers the test sets."""
    with World() as started:
        yield started


@pytest.fixture
def teams(world):
    """`vision` is granted the tree vision → training, and `speech` the queue speech; both have `shared`."""
    for name, parent in [("vision", "root"), ("training", "vision"), ("speech", "root"), ("shared", "root")]:
        world.add_queue(name, parent=parent)
    for name in ("vision", "speech"):
        world.add_tenant(name, queues=[name, "shared"])
    return world
