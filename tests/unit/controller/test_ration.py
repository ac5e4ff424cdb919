import asyncio
import contextlib

import pytest

from stretto.controller.client import LEDGERS, PODS, STAGES, TOKEN_REVIEWS
from stretto.controller.ration import BURST, RATE, Ration


class Clock:
    now = 0.0

    async def pass_by(self, seconds):
        self.now += seconds


async def seconds_for(requests, ration, clock):
    began = clock.now
    for _ in range(requests):
        async with ration.turn("GET", PODS.path()):
            pass
    return clock.now - began


async def test_a_burst_goes_at_once_and_the_rest_at_the_rate_however_long_the_pause_before():
    clock = Clock()
    ration = Ration(1, lambda: clock.now, clock.pass_by)
    for _ in range(2):
        assert await seconds_for(BURST, ration, clock) == pytest.approx(0, abs=1e-6)
        assert await seconds_for(2 * RATE, ration, clock) == pytest.approx(2)
        await clock.pass_by(3600)


async def test_requests_that_hang_hold_up_only_their_own_kind():
    ration, stage = Ration(1), STAGES.path("pods", "status")
    kinds = [
        ("POST", PODS.path("team")),
        ("DELETE", PODS.path("team", "worker")),
        ("PUT", LEDGERS.path("team", "head")),
        ("POST", TOKEN_REVIEWS.path()),
        ("PATCH", f"{stage}/status"),
        ("GET", stage),
    ]
    async with contextlib.AsyncExitStack() as hanging:
        for kind in kinds:
            async with asyncio.timeout(0):
                await hanging.enter_async_context(ration.turn(*kind))
        for kind in kinds:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0):
                    await hanging.enter_async_context(ration.turn(*kind))


@pytest.mark.parametrize("path", ["/api/v1", "/apis/scheduling.k8s.io/v1", "/version"])
async def test_a_request_that_names_no_resource_takes_a_turn_with_the_others(path):
    ration = Ration(1)
    async with ration.turn("GET", path):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0), ration.turn("GET", STAGES.path()):
                pass
