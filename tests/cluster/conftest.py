"""One local cluster, without an operator, for the whole run, and a namespace for each test."""

import os
import uuid

import pytest

from stretto.local.cluster import down, up
from tests.cluster.kubectl import Kubectl


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    yield up(directory, operator=False, tied_to=os.getpid())
    down(directory)


@pytest.fixture
def namespace(cluster):
    name = f"test-{uuid.uuid4().hex[:8]}"
    kubectl = Kubectl(cluster, name)
    kubectl.run("create", "namespace", name)
    kubectl.wait("serviceaccount", "default", bool)
    yield name
    kubectl.run("delete", "namespace", name, "--wait=false", "--ignore-not-found")


@pytest.fixture
def kubectl(cluster, namespace):
    """kubectl, in the test's own namespace."""
    return Kubectl(cluster, namespace)


def pytest_collection_modifyitems(items):
    # The shared cluster lives to the end of the run. Tests that start their own go before it, so
    # that a small machine carries one cluster at a time.
    items.sort(key=lambda item: "cluster" in item.fixturenames)
