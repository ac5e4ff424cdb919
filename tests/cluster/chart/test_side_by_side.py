"""Two releases in one cluster, each with namespaces of its own."""

from dataclasses import replace

import pytest

from tests.cluster.chart.helm import HelmError
from tests.cluster.chart.release import Release, pool
from tests.cluster.controller.user import User, indexes

# What a cluster has once comes with the first release.
FURTHER = {"crds": {"install": False}, "monitoring": {"dashboards": {"enabled": False}}}


@pytest.fixture
def second(release):
    """It is in the namespace of the first, where they could clash the most."""
    second = Release(replace(release.helm, release="second"), release.kubectl)
    yield second
    second.helm.uninstall("--ignore-not-found")


@pytest.mark.long
def test_two_releases_share_a_pool_but_no_namespace_and_one_outlives_the_other(
    release, second, kubectl, new_namespace, tmp_path
):
    users = []
    for name in (kubectl.namespace, new_namespace()):
        (tmp_path / name).mkdir()
        users.append(User(kubectl.within(name), tmp_path / name))
    one, two = (user.kubectl.namespace for user in users)
    release.run(namespaces=[one], pools={one: pool(maxWorkers=1)})
    for namespaces in ([], [two, one]):
        with pytest.raises(HelmError, match=f"The release stretto in .* already serves {one}\\."):
            second.run(namespaces=namespaces, **FURTHER)
    second.run(namespaces=[two], **FURTHER)

    for user in users:
        user.stage(count=2, pools=[one])
    for user in users:
        assert user.outputs(user.status("Complete")) == indexes(range(2))
    home = release.helm.namespace
    entries = kubectl.get("pool", one)["status"]["operators"]
    assert entries.keys() == {f"{home}/stretto", f"{home}/stretto-second"}
    assert len(release.kubectl.list("pods", "stretto.dev/leader")) == 2

    release.helm.uninstall()
    users[1].stage(count=1, name="after", pools=[one])
    users[1].status("Complete", name="after")
    assert "forbidden" not in second.log().lower()
