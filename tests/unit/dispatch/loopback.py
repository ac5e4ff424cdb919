"""The real server on loopback, with a test in place of the controller."""

import asyncio

from stretto.dispatch.protocol import Refused, Welcome, Work
from stretto.dispatch.server import Admitted, Server


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


class Operator:
    """A token is its worker's name, unless `verdicts` has an answer or an exception for it."""

    def __init__(self):
        self.work = Work(command=("true",), store_path="team/stage")
        self.verdicts = {}
        self.tokens = []
        self.events = []
        self.host, self.port = "127.0.0.1", 0
        self.tls = None
        self.leads = True

    async def start(self):
        self.server = Server(
            authenticate=self._authenticate,
            connected=lambda worker, inventory: self.events.append((worker, inventory)),
            message=lambda worker, report: self.events.append((worker, report)),
            disconnected=lambda worker: self.events.append((worker, None)),
            leads=lambda: self.leads,
        )
        self.port = await self.server.start(self.host, self.port, self.tls)

    def send(self, worker, *orders):
        for order in orders:
            assert self.server.send(worker, order)

    async def take(self, worker, kind):
        """Remove and return the worker's oldest event of this type. None is a disconnection."""

        def find():
            for index, (name, event) in enumerate(self.events):
                if name == worker and isinstance(event, kind or type(None)):
                    return self.events.pop(index)
            return None

        return (await until(find))[1]

    async def _authenticate(self, token):
        self.tokens.append(token)
        verdict = self.verdicts.get(token)
        if isinstance(verdict, Exception):
            raise verdict
        if isinstance(verdict, Refused):
            return verdict
        return Admitted(token, Welcome(self.work, token))
