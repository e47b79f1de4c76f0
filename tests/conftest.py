"""Real servers, each installed and started when a test first asks for it."""

import pytest

from tests.support import browser, servers


@pytest.fixture(scope="session")
def control_plane():
    """Shared by all tests: use a namespace of your own."""
    with servers.temporary_control_plane() as started:
        yield started


@pytest.fixture
def fresh_control_plane():
    with servers.temporary_control_plane() as started:
        yield started


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def redis_url():
    with servers.redis_server() as url:
        yield url


@pytest.fixture(scope="session")
def chromium():
    return browser.chromium_path()
