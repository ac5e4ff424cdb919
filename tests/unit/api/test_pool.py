import pytest
from pydantic import ValidationError

from stretto.api.pool import WorkerPool

SPEC = {"site": "OnPrem", "worker": {"cpu": 1, "memory": "1Gi"}, "maxWorkers": 4}
POOL = {"apiVersion": "stretto.dev/v1alpha1", "kind": "WorkerPool", "metadata": {"name": "p"}}


def test_a_later_releases_status_still_tells_what_it_has_reserved():
    entry = {"since": "2026-01-01T00:00:00Z", "serial": 1, "reserved": 3, "novel": 1}
    status = {"novel": 1, "operators": {"later": entry}}
    pool = WorkerPool.as_shared(POOL | {"spec": SPEC, "status": status})
    assert pool.status.operators["later"].reserved == 3


def test_a_later_releases_spec_is_not_half_obeyed():
    with pytest.raises(ValidationError, match="novel"):
        WorkerPool.as_shared(POOL | {"spec": SPEC | {"novel": 1}})
