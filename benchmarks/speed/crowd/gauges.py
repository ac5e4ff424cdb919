"""What the operator uses, read from outside it."""

import asyncio
import json
import time
from pathlib import Path
from typing import NamedTuple

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from benchmarks import lab
from stretto.local.layout import Cluster


class Usage(NamedTuple):
    """For each second."""

    cores: float
    requests: float


class Gauges:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @property
    def process(self) -> psutil.Process:
        return lab.operator(self._cluster)

    @property
    def cpu_seconds(self) -> float:
        return lab.cpu_seconds(self.process)

    @property
    def mebibytes(self) -> float:
        return float(self.process.memory_info().rss / 2**20)

    @property
    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 2**10

    async def samples(self) -> list[Sample]:
        address = json.loads(self._cluster.operator_record.read_text())["metricsAddress"]
        async with aiohttp.request("GET", f"http://{address}/metrics") as answer:
            families = text_string_to_metric_families(await answer.text())
        return [sample for family in families for sample in family.samples]

    async def total(self, name: str, **labels: str) -> float:
        samples = await self.samples()
        named = (sample for sample in samples if sample.name == name)
        return sum(each.value for each in named if labels.items() <= each.labels.items())

    async def requests(self) -> float:
        return await self.total("stretto_api_requests_total")

    async def rested(self) -> None:
        """Waits for it to have caught up, as with its Events."""
        while True:
            cpu = self.cpu_seconds
            await asyncio.sleep(0.5)
            if self.cpu_seconds - cpu < 0.025:
                return

    async def usage(self, seconds: float) -> Usage:
        """The scrapes that count the requests are not in the time on the CPU."""
        requests = await self.requests()
        began, cpu = time.monotonic(), self.cpu_seconds
        await asyncio.sleep(seconds)
        cpu, lasted = self.cpu_seconds - cpu, time.monotonic() - began
        return Usage(cpu / lasted, (await self.requests() - requests) / lasted)
