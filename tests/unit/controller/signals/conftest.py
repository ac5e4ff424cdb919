"""A real Prometheus with a past, and the operator's reader in front of a real core."""

import time

import pytest

from stretto.local.prometheus import Prometheus, install
from tests import debian
from tests.queries import backfill
from tests.unit.controller.signals.reader import Reader


@pytest.fixture(scope="module")
def past():
    """Each series' times, counted from now, and values. For a module to override."""
    return {"speed": [(-1, 0.5)]}


@pytest.fixture(scope="module")
def prometheus(past, tmp_path_factory):
    """Has `url`, `pid`, and `now`: when its past ended."""
    server = Prometheus(install(), tmp_path_factory.mktemp("prometheus"))
    debian.promtool()  # now, so that fetching it does not age the samples
    server.now = time.time()
    backfill(server, {name: [(server.now + t, v) for t, v in each] for name, each in past.items()})
    with server.running() as server.pid:
        yield server


@pytest.fixture
async def new_reader():
    readers = []

    def make(*arguments, **options):
        readers.append(Reader(*arguments, **options))
        return readers[-1]

    yield make
    for reader in readers:
        await reader.signals.close()


@pytest.fixture
async def reader(new_reader, prometheus):
    return new_reader(prometheus.url)
