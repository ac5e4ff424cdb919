"""Reaching a Prometheus that stands behind a gateway."""

import base64
import socket

import pytest

from stretto.controller.errors import StartupError
from stretto.controller.settings import prometheus_access, signal_interval
from tests.unit.controller.signals.proxy import PREFIX, Proxy, new_keys

SECRET = "s3cr3t-w0rd"


@pytest.fixture
def proxy(prometheus):
    with Proxy(prometheus).running() as proxy:
        yield proxy


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{SECRET}\r\n")
    return tmp_path / "token"


@pytest.mark.parametrize("suffix", ["", "/", "/api/v1/query"])
async def test_a_token_and_headers_go_to_a_path(new_reader, proxy, token, suffix):
    proxy.required = {"Authorization": f"Bearer {SECRET}", "X-Scope-OrgID": "a|b", "X-B": "c: d"}
    headers = ["X-Scope-OrgID: a|b", "X-B:c: d"]
    reader = new_reader(proxy.url + suffix, token_file=token, headers=headers)
    assert (await reader.read("speed")).value == 0.5


async def test_a_token_is_read_again(new_reader, proxy, token):
    reader = new_reader(proxy.url, token_file=token)
    proxy.required = {"Authorization": "Bearer rotated"}
    assert (await reader.read("speed")).reason == "Unauthorized"
    token.unlink()
    assert "Cannot read --prometheus-token-file" in (await reader.read("speed")).message
    token.write_text("rotated")
    assert (await reader.read("speed")).value == 0.5


async def test_a_user_in_the_url_logs_in_and_is_not_shown(new_reader, proxy, caplog):
    login = base64.b64encode(f"me:{SECRET}/@".encode()).decode()
    proxy.required = {"Authorization": f"Basic {login}"}
    reader = new_reader(proxy.url.replace("//", f"//me:{SECRET}%2F%40@"))
    assert (await reader.read("speed")).value == 0.5
    proxy.required = {"Authorization": "other"}
    said = (await reader.read("speed")).message + caplog.text
    assert proxy.url in said and SECRET not in said and login not in said


async def test_secrets_that_a_server_echoes_are_hidden(new_reader, proxy, token, caplog):
    proxy.required = {"X-Scope-OrgID": "team"}
    reader = new_reader(proxy.url, token_file=token, headers=["X-Key: other-s3cr3t"])
    event = await reader.read("speed")
    assert event.reason == "Unauthorized" and "Bearer [hidden]" in caplog.text
    assert "s3cr3t" not in caplog.text + str(reader.status(event.pool).manifest())


async def test_a_redirect_is_not_followed(new_reader, prometheus, proxy, token):
    with Proxy(prometheus).running() as elsewhere:
        proxy.answer = 307, b"", {"Location": f"{elsewhere.url}/api/v1/query"}
        event = await new_reader(proxy.url, token_file=token).read("speed")
    assert (event.reason, elsewhere.requests) == ("Redirected", [])


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((502, b"<html>Bad Gateway</html>"), "HttpError"),
        ((503, b'{"status": "error", "errorType": "timeout", "error": "timed out"}'), "HttpError"),
        ((200, b"<html>Log in</html>"), "BadAnswer"),
        ((200, b"[" * 100_000), "BadAnswer"),
        ((200, b'{"data": {"resultType": "vector", "result": [{"metric": {}}]}}'), "BadAnswer"),
        ((200, b"not gzip", {"Content-Encoding": "gzip"}), "Unreachable"),
    ],
    ids=lambda each: each if isinstance(each, str) else each[1][:20],
)
async def test_an_answer_of_the_gateways_own_is_a_failure(new_reader, proxy, answer, reason):
    proxy.answer = answer
    assert (await new_reader(proxy.url).read("speed")).reason == reason


async def test_a_wrong_path_scheme_or_port_names_the_flag(new_reader, proxy):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, words in [
            (proxy.url.removesuffix(PREFIX), "HTTP 404"),
            (proxy.url.replace("http:", "https:"), "does not speak TLS"),
            (f"http://127.0.0.1:{closed.getsockname()[1]}", "Connection refused"),
        ]:
            message = (await new_reader(url).read("speed")).message
            assert words in message and "--prometheus-url" in message


async def test_tls_is_trusted_by_the_ca_file_as_it_is_now(new_reader, prometheus, tmp_path):
    keys, file = new_keys(tmp_path / "keys"), tmp_path / "ca.crt"
    file.write_text(new_keys(tmp_path / "others").authority.read_text())
    with Proxy(prometheus).running(keys) as proxy:
        assert (await new_reader(proxy.url).read("speed")).reason == "Untrusted"
        reader = new_reader(proxy.url, ca_file=file)
        assert "--prometheus-ca-file" in (await reader.read("speed")).message
        assert proxy.requests == []
        file.write_text(f"\ufeff# Café\n{keys.authority.read_text()}", newline="\r\n")
        assert (await reader.read("speed")).value == 0.5


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"url": "127.0.0.1:9090"}, "must be like"),
        ({"url": f"http://me:{SECRET}@127.0.0.1:port"}, "must be like"),
        ({"url": f"http://me:1/{SECRET}@127.0.0.1"}, "Percent-encode"),
        ({"url": f"http://127.0.0.1?key={SECRET}"}, "no ?"),
        ({"url": None, "token": SECRET}, "need --prometheus-url"),
        ({"token": ""}, "It is empty"),
        ({"token": f"Bearer {SECRET}"}, "without the word Bearer"),
        ({"token": SECRET, "headers": ["authorization: x"]}, "only one of"),
        ({"headers": [f"X-Key={SECRET}"]}, "number 1 must be 'Name: value'"),
        ({"headers": ["A: b", f"X-Key: {SECRET}\r\nC: d"]}, "number 2"),
        ({"headers": ["A: b", f"a: {SECRET}"]}, "set already"),
        ({"ca": SECRET}, "must be PEM"),
        ({"ca": ""}, "must be PEM"),
        ({"ca": "", "url": "http://127.0.0.1"}, "https://"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_without_its_secret(tmp_path, flags, words):
    files = [tmp_path / name if name in flags else None for name in ("token", "ca")]
    for file in filter(None, files):
        file.write_text(flags[file.name])
    with pytest.raises(StartupError) as refusal:
        prometheus_access(flags.get("url", "https://127.0.0.1"), *files, flags.get("headers", ()))
    assert words in str(refusal.value) and SECRET not in str(refusal.value)


@pytest.mark.parametrize("text", ["15", "0s", "500ms", "2h", "soon"])
def test_a_bad_interval_is_refused(text):
    with pytest.raises(StartupError, match="from 1s to 1h"):
        signal_interval(text)
