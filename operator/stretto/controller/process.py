"""The operator's life: put together, started, and stopped."""

import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Iterator
from typing import Final, NamedTuple

from aiohttp import web

from stretto.controller import endpoints, interpreter
from stretto.controller.announcer import Announcer
from stretto.controller.attendance import Attendance
from stretto.controller.client import LEDGERS, PODS, POOLS, STAGES, WORKFLOWS, ApiError, Client
from stretto.controller.context import Context
from stretto.controller.driver import Driver
from stretto.controller.errors import StartupError
from stretto.controller.expiry import Expiry
from stretto.controller.gateway import Gateway
from stretto.controller.keeper import Keeper
from stretto.controller.keys import Keys
from stretto.controller.leadership import Leadership
from stretto.controller.login import Login
from stretto.controller.metrics.exporter import Exporter
from stretto.controller.mirror import Mirror
from stretto.controller.placeholders import Placeholders
from stretto.controller.pods import SELECTOR, Agent
from stretto.controller.pools import Pools
from stretto.controller.priorities import Priorities
from stretto.controller.prometheus import Prometheus
from stretto.controller.readers import Readers
from stretto.controller.settings import Address, Settings
from stretto.controller.signals import Signals
from stretto.controller.stages import Stages
from stretto.controller.sweeper import Sweeper
from stretto.controller.tasks import Tasks, pauses
from stretto.controller.watches import Watches
from stretto.core import pacing

# A watch can miss a deletion, which only a list then shows.
_FLUSH_SECONDS: Final = 4.0
# Another has written first, or a list has expired between two of its pages.
_AGAIN: Final = 409, 410

log = logging.getLogger(__name__)


async def operate(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Raises StartupError."""
    interpreter.tune()
    login = Login(settings.kubeconfig, settings.context, settings.account_directory)
    async with contextlib.AsyncExitStack() as cleanup:
        client = await Client.open(login)
        cleanup.push_async_callback(client.close)
        await _Operator(settings, login, client, cleanup).run()


class _Mirrors(NamedTuple):
    """In this order: a stage needs its pools, and a pod without an owner is deleted."""

    pools: Mirror
    stages: Mirror
    workflows: Mirror
    pods: Mirror


class _Operator:
    def __init__(
        self, settings: Settings, login: Login, client: Client, cleanup: contextlib.AsyncExitStack
    ) -> None:
        self._settings, self._login, self._client, self._cleanup = settings, login, client, cleanup
        self._driver, self._tasks, self._announcer = Driver(), Tasks(), Announcer(client)
        self._mirrors = _Mirrors(
            Mirror(POOLS),
            Mirror(STAGES, "", settings.namespaces),
            Mirror(WORKFLOWS, "", settings.namespaces),
            Mirror(PODS, SELECTOR, settings.namespaces),
        )
        self._pools = Pools(client, self._driver, self._mirrors.pools, settings.agent_image)
        self._pools.watch_pods(self._mirrors.pods)
        pods = self._mirrors.pods
        interpreter.space_collections(lambda: pacing.collection_seconds(len(pods.objects)))
        self._attendance = Attendance(self._pools, self._driver)
        prometheus = Prometheus(settings.prometheus) if settings.prometheus else None
        self._signals = Signals(
            prometheus, self._driver, self._mirrors.pools, settings.signal_interval
        )
        cleanup.push_async_callback(self._signals.close)
        self._keepers: dict[str, Keeper] = {}
        self._gateway = Gateway(client, self._driver, self._mirrors.pods, self._keepers)
        self._keys = Keys(client, settings)
        self._stages: Stages | None = None
        self._stop = asyncio.Event()
        self._ready = False

    async def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        self._tasks.start(self._stop_on_signal())
        self._tasks.start(self._start())
        await self._tasks.wait()

    async def _start(self) -> None:
        served = await self._serve_endpoints()
        await self._check_access()
        leadership = await self._become_leader() if self._settings.lease else None
        await _insist(self._join)
        await _insist(self._keys.refresh)
        advertised = await self._listen()
        if leadership:
            # Before the stages are loaded, since each then waits only so long for its workers.
            self._tasks.start(leadership.draw_workers())
        await self._take_over(advertised)
        self._tasks.start(self._keys.keep_fresh())
        self._become_ready()
        log.info(
            "Ready for %s. Workers dial %s; metrics are at http://%s/metrics",
            *(self._client.server, advertised, served),
        )

    async def _become_leader(self) -> Leadership:
        unfenced = await Client.open(self._login)
        self._cleanup.push_async_callback(unfenced.close)
        leadership = Leadership(unfenced, self._settings)
        self._client.may_write = leadership.holds
        self._cleanup.push_async_callback(leadership.resign)
        await leadership.acquire(standing_by=self._become_ready)
        self._tasks.start(leadership.keep())
        return leadership

    async def _join(self) -> None:
        """Before any pod is touched, since another operator may be serving the same namespaces."""
        with self._reaching():
            await self._pools.refresh()
        await self._attendance.join(self._settings)
        self._tasks.start(self._attendance.run())

    def _leads(self) -> bool:
        return self._gateway.open and self._client.may_write()

    def _become_ready(self) -> None:
        self._ready = not self._stop.is_set()

    async def _take_over(self, advertised: Address) -> None:
        _, stages, workflows, pods = self._mirrors
        keyring = self._keys.keyring
        agent = Agent(self._settings.agent_image, str(advertised), lambda: keyring.authority)
        context = Context(
            self._client,
            self._driver,
            stages,
            workflows,
            pods,
            Sweeper(self._client, pods, self._tasks, lambda pod: live.wants(pod)),
            self._gateway.server,
            self._announcer,
            agent,
            Readers(self._client, agent, self._gateway.errands),
            self._signals,
            Placeholders(
                self._client, self._driver, self._pools, self._settings.namespaces, agent.image
            ),
        )
        live: Stages = Stages(context, self._keepers)
        self._stages = live
        self._cleanup.callback(Expiry(context).close)
        self._cleanup.push_async_callback(live.close)

        await _insist(self._list)
        priorities = Priorities(self._client, self._driver, self._mirrors.pools)
        await priorities.read()
        self._tasks.start(priorities.run())
        watches = Watches(self._login, self._mirrors, self._settings.namespaces)
        watches.start()
        self._cleanup.callback(watches.stop)
        self._tasks.start(self._announcer.run())
        self._tasks.start(self._keep_listing(live))
        context.listed.set()
        self._gateway.open = True
        await live.loaded()
        context.loaded.set()
        self._attendance.on_loaded()
        self._tasks.start(context.placeholders.run())

    async def _list(self) -> None:
        with self._reaching():
            for mirror in self._mirrors:
                await mirror.refresh(self._client)

    async def _listen(self) -> Address:
        """Returns the address that workers dial."""
        dispatch = self._settings.dispatch
        with _listening(dispatch, "--dispatch-address"):
            port = await self._gateway.server.start(*dispatch, self._keys.keyring.context)
        self._cleanup.push_async_callback(self._gateway.server.close)
        return self._settings.advertise or dispatch._replace(port=port)

    async def _serve_endpoints(self) -> Address:
        served = self._settings.metrics
        _, stages, workflows, _ = self._mirrors
        exporter = Exporter(self._client, self._driver, stages, self._leads, workflows)
        self._tasks.start(exporter.run())
        app = endpoints.application(lambda: self._ready, exporter)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        self._cleanup.push_async_callback(runner.cleanup)
        with _listening(served, "--metrics-address"):
            await web.TCPSite(runner, *served).start()
        return served._replace(port=runner.addresses[0][1])

    async def _check_access(self) -> None:
        """A standby, too, should learn now that it could never take over."""
        with self._reaching():
            await self._client.list(POOLS.path(), SELECTOR)
            for kind in (LEDGERS, STAGES, WORKFLOWS):
                await Mirror(kind, SELECTOR, self._settings.namespaces).refresh(self._client)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        server = self._client.server
        try:
            yield
        except ApiError as error:
            if error.status == 404:
                problem = f"Stretto's CRDs are not installed on {server}"
                way_out = "Install the chart, or: kubectl apply -f crds/"
            elif error.status in (401, 403):
                problem = f"The API server at {server} refuses the operator: {error}"
                way_out = "It needs the rights that docs/security.md lists."
            else:
                problem = f"Cannot reach the API server at {server}: {error}"
                way_out = "Check that the cluster is up, and --kubeconfig and --context."
            raise StartupError(f"{problem}. {way_out}") from error

    async def _keep_listing(self, stages: Stages) -> None:
        while True:
            objects = sum(len(mirror.objects) for mirror in self._mirrors)
            await asyncio.sleep(pacing.list_seconds(objects))
            try:
                await self._list()
                await stages.review_namespaces()
            except (ApiError, StartupError) as error:
                log.warning("Cannot list: %s", error)

    async def _stop_on_signal(self) -> None:
        await self._stop.wait()
        log.info("Stopping. Workers carry on, and wait for the next operator.")
        self._ready = False
        await self._gateway.server.close()
        try:
            async with asyncio.timeout(_FLUSH_SECONDS):
                if self._stages:
                    await self._stages.flush()
                    await self._stages.close()
                await asyncio.gather(self._attendance.leave(), self._announcer.flush())
        except TimeoutError:
            log.warning("Not all was written in time. Workers keep the results that were not.")
        self._tasks.end()


async def _insist(step: Callable[[], Awaitable[None]]) -> None:
    """A takeover tends to come when the API server is unsteady, and a restart would take longer."""
    for pause in pauses():
        try:
            await step()
            return
        except StartupError as error:
            cause = error.__cause__
            if not (isinstance(cause, ApiError) and (cause.transient or cause.status in _AGAIN)):
                raise
            log.warning("Waiting for the API server: %s", cause)
            await asyncio.sleep(pause)


@contextlib.contextmanager
def _listening(address: Address, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise StartupError(
            f"Cannot listen on {address}: {cause}. Choose another address with {flag}."
        ) from error
