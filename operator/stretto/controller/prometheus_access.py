"""Where Prometheus is and how it lets the operator in. No message here holds a secret."""

import base64
import re
import ssl
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

from stretto.controller.errors import StartupError

_NAME: Final = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_OURS: Final = ("content-length", "content-type", "transfer-encoding")
_LONGEST_FILE: Final = 2**20
# Shorter values, such as the tenant "1", turn up in Prometheus's messages by chance.
_SHORTEST_SECRET: Final = 6


class Access:
    """Raises StartupError for a flag that cannot work. Its files are read again at each use."""

    def __init__(
        self,
        url: str,
        token_file: Path | None = None,
        ca_file: Path | None = None,
        headers: Sequence[str] = (),
    ) -> None:
        self.url, login = _split(url)
        self._token_file, self._ca_file = token_file, ca_file
        self._headers = _parse_headers(headers)
        if sum(map(bool, (login, token_file, "authorization" in self._headers))) > 1:
            raise StartupError(
                "Give only one of --prometheus-token-file, a user in --prometheus-url, and "
                "--prometheus-header 'Authorization: ...'."
            )
        if ca_file and not self.url.startswith("https:"):
            raise StartupError("--prometheus-ca-file needs a --prometheus-url with https://.")
        self._password = login.partition(":")[2]
        if login:
            self._headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        self.headers()
        self.tls()

    def headers(self) -> dict[str, str]:
        if self._token_file is None:
            return self._headers
        token = _read(self._token_file, "--prometheus-token-file")
        if not re.fullmatch(r"[!-~]+", token):
            raise StartupError(
                f"--prometheus-token-file {self._token_file} must hold just the token: one line "
                f"of UTF-8, without the word Bearer.{'' if token else ' It is empty.'}"
            )
        return self._headers | {"authorization": f"Bearer {token}"}

    def tls(self) -> ssl.SSLContext | bool:
        """True stands for the system's authorities."""
        if self._ca_file is None:
            return True
        try:
            return _trusting(_read(self._ca_file, "--prometheus-ca-file"))
        except (ssl.SSLError, ValueError):
            raise StartupError(
                f"--prometheus-ca-file {self._ca_file} holds no certificate that can be read. "
                "It must be PEM, which starts with -----BEGIN CERTIFICATE-----."
            ) from None

    def redact(self, text: str, sent: dict[str, str]) -> str:
        """A server's words, without what it may have echoed of the headers that were `sent`."""
        secrets = {self._password, *(word for value in sent.values() for word in value.split())}
        for secret in sorted(secrets - {"Bearer"}, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


def _split(url: str) -> tuple[str, str]:
    """The URL without its `user:password`, and that."""
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    # An "@" in the path is the end of a password that had a "/" in it.
    if not sound or parts.query or parts.fragment or "@" in parts.path or " " in url.strip():
        raise StartupError(
            "--prometheus-url must be like http://prometheus:9090 or https://mimir/prometheus, "
            "with no ? or #. Percent-encode such characters in a password."
        )
    login, _, host = parts.netloc.rpartition("@")
    path = re.sub(r"/api/v1(/query)?$", "", parts.path.rstrip("/"))
    if login:
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return f"{parts.scheme}://{host}{path}", login


def _parse_headers(lines: Sequence[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        if not (match := re.fullmatch(rf"({_NAME}):[ \t]*([!-~][ -~]*)", line.strip())):
            raise StartupError(
                f"--prometheus-header number {number} must be 'Name: value', in ASCII on one "
                "line, like 'X-Scope-OrgID: team'."
            )
        if (name := match[1].lower()) in headers or name in _OURS:
            raise StartupError(f"--prometheus-header {match[1]} is set already. Leave it out.")
        headers[name] = match[2]
    return headers


def _read(path: Path, flag: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LONGEST_FILE)
    except OSError as error:
        raise StartupError(f"Cannot read {flag} {path}: {error.strerror}.") from None
    return data.decode("utf-8-sig", errors="replace").strip()


@lru_cache(maxsize=1)
def _trusting(authorities: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Bundles have comments between the certificates, and ssl takes only ASCII.
    context.load_verify_locations(cadata=authorities.encode("ascii", "ignore").decode())
    return context
