"""The built images' file systems. `make test-images` runs these, as root: see docs/images.md."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from stretto.local import s3
from tests.images import roots
from tests.images.containers import Image, volume
from tests.images.pods import Pod

NEW_NETWORK = 0x40000000

# They need images, so a plain `pytest` leaves them out.
collect_ignore_glob = [] if "STRETTO_IMAGES" in os.environ else ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def network():
    """Only loopback from here on: mpiexec listens on every interface, and DNS needs port 53."""
    assert os.geteuid() == 0, "These tests use chroot and mounts. Run them as root."
    s3.install()
    for version in roots.GLIBCS:
        roots.sysroot(version)
    assert ctypes.CDLL(None).unshare(NEW_NETWORK) == 0, "Cannot make a network namespace."
    subprocess.run([roots.needed("ip", "iproute2"), "link", "set", "lo", "up"], check=True)


def unpacked(name, tmp_path_factory):
    archive = Path(os.environ["STRETTO_IMAGES"], f"{name}.tar")
    assert archive.exists(), f"There is no {archive}. Run `make images` first."
    image = Image.unpack(archive, tmp_path_factory.mktemp(name))
    yield image
    shutil.rmtree(image.root)


@pytest.fixture(scope="session")
def stretto(tmp_path_factory):
    yield from unpacked("stretto", tmp_path_factory)


@pytest.fixture(scope="session")
def reservoir(tmp_path_factory):
    yield from unpacked("reservoir", tmp_path_factory)


@pytest.fixture(scope="session")
def assimilate(tmp_path_factory):
    yield from unpacked("assimilate", tmp_path_factory)


@pytest.fixture(scope="session")
def installed(stretto, tmp_path_factory):
    """What the init container leaves."""
    directory = volume(tmp_path_factory.mktemp("agent") / "bin")
    volumes = {"/stretto/bin": (directory, True)}
    assert stretto.run("stretto-agent", "install", "/stretto/bin", volumes=volumes) == (0, "")
    return directory


@pytest.fixture
def root(tmp_path):
    return volume(tmp_path / "root")


@pytest.fixture
async def pod(installed, tmp_path):
    pod = Pod(installed, tmp_path)
    await pod.start()
    yield pod
    await pod.server.close()
    if pod.container:
        pod.container.kill()
        pod.container.wait()
        print(pod.log.read_text())
        assert "Traceback" not in pod.log.read_text()
