"""kopf, watching on behalf of the mirrors.

It has a thread and an event loop of its own, because it takes the main thread's signals, and
cancels every task of its loop when it stops.
"""

import asyncio
import contextlib
import itertools
import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Final

import kopf

from stretto.controller.login import Login, may_use_proxy
from stretto.controller.mirror import Mirror

_CREDENTIALS_LAST: Final = timedelta(minutes=10)
_PAUSE: Final = 2.0

log = logging.getLogger(__name__)


class Watches:
    def __init__(self, login: Login, mirrors: Sequence[Mirror], namespaces: Sequence[str]) -> None:
        self._login, self._mirrors, self._namespaces = login, mirrors, namespaces
        self._loop = asyncio.get_running_loop()
        self._stop = threading.Event()

    def start(self) -> None:
        # It would warn that it gets no signals, which is what the thread is for.
        logging.getLogger(kopf.operator.__module__).setLevel(logging.ERROR)
        threading.Thread(target=self._run, name="kopf", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        asyncio.new_event_loop().run_until_complete(self._keep_watching())

    async def _keep_watching(self) -> None:
        while not self._stop.is_set():
            registry, settings = kopf.OperatorRegistry(), _settings()
            kopf.on.login(registry=registry)(self._log_in)
            for mirror in self._mirrors:
                self._watch(mirror, registry, settings)
            try:
                await kopf.operator(
                    registry=registry,
                    settings=settings,
                    clusterwide=not self._namespaces,
                    namespaces=self._namespaces,
                    standalone=True,
                    identity="stretto",  # type: ignore[arg-type]
                    stop_flag=self._stop,
                )
            except Exception as error:
                log.warning("The watches broke, and are started again: %r", error)
                await asyncio.sleep(_PAUSE)

    def _watch(
        self, mirror: Mirror, registry: kopf.OperatorRegistry, settings: kopf.OperatorSettings
    ) -> None:
        async def forward(event: kopf.RawEvent, **_: Any) -> None:
            take = mirror.deleted if event["type"] == "DELETED" else mirror.seen
            with contextlib.suppress(RuntimeError):  # the operator's loop has closed
                self._loop.call_soon_threadsafe(take, dict(event["object"]))

        # Unlike kopf's other handlers, this one needs no annotation and no finalizer.
        kopf.on.event(*mirror.kind, id=mirror.kind.plural, registry=registry)(forward)
        if mirror.labels:
            settings.watching.label_selectors[mirror.kind.api_version, mirror.kind.plural] = (
                mirror.labels
            )

    async def _log_in(self, **_: Any) -> kopf.ConnectionInfo:
        configuration = await self._login.configuration()
        header = await configuration.get_api_key_with_prefix("BearerToken") or ""
        scheme, _space, token = header.rpartition(" ")
        return kopf.ConnectionInfo(
            server=configuration.host,
            ca_path=configuration.ssl_ca_cert,
            insecure=not configuration.verify_ssl,
            scheme=scheme or None,
            token=token or None,
            certificate_path=configuration.cert_file,
            private_key_path=configuration.key_file,
            proxy_url=configuration.proxy,
            trust_env=may_use_proxy(configuration),
            expiration=datetime.now(UTC) + _CREDENTIALS_LAST,
        )


class _NoEssence(kopf.AnnotationsDiffBaseStorage):
    """kopf would copy each object several times over, for a diff that no handler here reads."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.diffbase_storage = _NoEssence()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None
    # By default a watch is given up when the API server has been away for a minute.
    settings.networking.error_backoffs = itertools.repeat(_PAUSE)
    return settings
