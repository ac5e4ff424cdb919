"""The agent's calendar time is years out, and jumps."""

import pytest

from stretto.dispatch.protocol import AttemptId, Ended, Grant, Inventory, Start

# Each reading is a day further out than the last.
WRONG = """
import itertools, time
true, days = time.time, itertools.count(1000)
time.time = lambda: true() + {sign} * 86400 * next(days)
time.time_ns = lambda: int(time.time() * 1e9)
"""


@pytest.mark.parametrize("sign", [-1, 1], ids=["behind", "ahead"])
async def test_durations_timeouts_and_grants_do_not_go_by_it(rig, sign):
    rig.prepare_agent(WRONG.format(sign=sign))
    rig.define("[ $STRETTO_MEMBER = 0 ] || sleep 100")
    await rig.join()
    rig.send("w", Grant(600))

    assert (await rig.run(0, timeout=600)).outcome == "succeeded"
    assert (await rig.run(1, timeout=0.2)).failure.reason == "Timeout"
    rig.server.drop("w")
    ended = (await rig.take("w", Inventory)).ended
    assert [0 < each.seconds < 600 and 0 < each.ago < 600 for each in ended] == [True, True]

    rig.send("w", Start(AttemptId(2, 0)), Grant(0.2))
    assert (await rig.take("w", Ended)).outcome == "lost"
    assert await rig.exit_code() == 0
