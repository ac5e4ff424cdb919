"""Reads a member on S3 after every request that may have changed it.

Workers reach the server through a tap, which holds its answer back until the member has been read.
A member that cannot be read then is read as soon as the server is back.
"""

import json
import re
import threading
from collections import defaultdict
from datetime import timedelta
from urllib.parse import unquote

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.chaos.checker.tap import tap

_MEMBER = re.compile(r"(?:^|<Key>)([^<>?]*/members/[0-9]+)/")
_MANIFEST = "_manifest.json"


class Bucket:
    def __init__(self, endpoint, name, keys, record):
        self._name, self._record = name, record
        self._store = S3Store(
            name,
            endpoint=endpoint,
            region="us-east-1",
            access_key_id=keys["AWS_ACCESS_KEY_ID"],
            secret_access_key=keys["AWS_SECRET_ACCESS_KEY"],
            client_options={"allow_http": True, "timeout": timedelta(seconds=3)},
            retry_config={"max_retries": 0},
        )
        self._turns = defaultdict(threading.Lock)
        self._unread = set()
        self.endpoint = tap(endpoint, self._on_request, record)
        record.start(self._catch_up)

    def audit(self):
        """Read everything once more, as a restart may have lost some. False if it is away."""
        try:
            listed = [_MEMBER.match(entry["path"]) for entry in self._store.list().collect()]
        except BaseError:
            return False
        for member in {match[1] for match in listed if match} | set(self._turns):
            self._read(member)
        return not self._unread

    def _on_request(self, method, path, body, answer):
        if method not in ("GET", "HEAD"):
            key = unquote(path).removeprefix(f"/{self._name}/")
            # A deletion of several keys has them in its body.
            for member in set(_MEMBER.findall(body.decode() if "?delete" in path else key)):
                self._read(member)

    def _catch_up(self):
        while not self._record.over.wait(0.2):
            for member in self._unread.copy():
                self._read(member)

    def _read(self, member):
        with self._turns[member]:
            try:
                files = None
                if manifest := self._get(f"{member}/{_MANIFEST}"):
                    names = json.loads(manifest)["files"]
                    files = {name: self._get(f"{member}/{name}") for name in names}
            except BaseError:
                self._unread.add(member)
                return
            self._unread.discard(member)
            self._record.note("read", path=member, files=files)

    def _get(self, key):
        try:
            return bytes(self._store.get(key).bytes()).decode()
        except FileNotFoundError:
            return None
