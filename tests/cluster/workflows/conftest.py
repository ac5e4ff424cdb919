import pytest

from tests.cluster.controller.conftest import _process, operator  # noqa: F401
from tests.cluster.workflows.author import Author


@pytest.fixture
def user(operator, kubectl, tmp_path):  # noqa: F811
    user = Author(kubectl, tmp_path)
    yield user
    kubectl.run("delete", "ensembleworkflows", "--all", "--wait=false")
    if user.pools:
        kubectl.run("delete", "pools", *user.pools, "--wait=false", "--ignore-not-found")
