import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from stretto.local.errors import LocalError
from stretto.local.programs import environment


@pytest.fixture
def go_offline(monkeypatch, tmp_path):
    monkeypatch.setenv("STRETTO_CACHE", str(tmp_path))
    with socket.socket() as deaf:  # bound, so nobody else's, and never listening
        deaf.bind(("127.0.0.1", 0))

        def go_offline():
            for name in ("HTTPS_PROXY", "https_proxy"):
                monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
            for name in ("NO_PROXY", "no_proxy"):
                monkeypatch.delenv(name, raising=False)

        yield go_offline


def test_callers_share_one_install_which_then_needs_no_network(go_offline, capfd):
    with ThreadPoolExecutor() as threads:
        (prefix,) = set(threads.map(lambda _: environment("zip", ["bzip2"]), range(3)))
    assert capfd.readouterr().err.count("Installing zip") == 1
    go_offline()
    assert environment("zip", ["bzip2"]) == prefix
    subprocess.run([prefix / "bin" / "bzip2", "--help"], check=True, capture_output=True)


def test_without_a_network_the_error_says_so(go_offline):
    go_offline()
    with pytest.raises(LocalError, match="Check that conda-forge can be reached"):
        environment("zip", ["bzip2"])


def test_an_unusable_cache_names_the_way_out(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STRETTO_CACHE", str(tmp_path / "file"))
    with pytest.raises(LocalError, match="Set STRETTO_CACHE"):
        environment("zip", ["bzip2"])
