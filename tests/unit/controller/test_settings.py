import pytest

from stretto.controller.errors import StartupError
from stretto.controller.settings import Address, Settings


@pytest.mark.parametrize("text", ["127.0.0.1:7400", "[::1]:80", "stretto.system.svc:7400"])
def test_an_address_is_written_as_it_was_read(text):
    assert str(Address.parse(text, "--flag")) == text


@pytest.mark.parametrize("text", ["7400", ":7400", "host", "host:http", "host:65536"])
def test_a_bad_address_is_refused_with_its_flag(text):
    with pytest.raises(StartupError, match="--flag must be HOST:PORT"):
        Address.parse(text, "--flag")


def test_listening_everywhere_needs_an_address_to_advertise():
    everywhere, metrics = Address("0.0.0.0", 7400), Address("127.0.0.1", 7401)
    with pytest.raises(StartupError, match="--advertise-address"):
        Settings(None, None, everywhere, None, metrics, "image")
    assert Settings(None, None, everywhere, Address("stretto", 7400), metrics, "image").advertise
