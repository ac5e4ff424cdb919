import signal

from stretto.dispatch.protocol import (
    AttemptId,
    Cancel,
    Ended,
    Input,
    Inventory,
    Progress,
    Publish,
    Published,
    Start,
    Terms,
    Winner,
)
from tests.unit.dispatch.loopback import until

# Member 0 waits to be let go.
GATED = """
echo "$PWD" > "$HERE/began-$STRETTO_MEMBER"
while [ "$STRETTO_MEMBER" = 0 ] && [ ! -e "$HERE/go" ]; do sleep 0.01; done
"""
# Member 0's outputs are held up until the test lets them go.
SLOW_STORE = """
import os, time
from stretto.store.volume import VolumeStore
stage = VolumeStore.stage
def slowly(self, origin, outputs):
    open(os.environ["HERE"] + f"/staging-{origin.member}", "w").write("\\n")
    while not os.path.exists(os.environ["HERE"] + "/go"):
        time.sleep(0.01)
    stage(self, origin, outputs)
VolumeStore.stage = slowly
"""


def ahead(*members, **terms):
    return [Start(AttemptId(member, 0), terms=Terms(**terms), ahead=True) for member in members]


async def ends(rig, count):
    return [await rig.take("w", Ended) for _ in range(count)]


async def gated(rig):
    rig.define(GATED)
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)), *ahead(1, 2))
    await rig.written("began-0")


async def test_a_recall_takes_back_only_what_has_not_begun(rig):
    await gated(rig)
    rig.send("w", *(Cancel(AttemptId(member, 0), recall=True) for member in (0, 1)))
    assert (await rig.take("w", Progress)).returned == (AttemptId(1, 0),)
    (rig.directory / "go").touch()
    outcomes = {each.attempt.member: each.outcome for each in await ends(rig, 2)}
    assert outcomes == {0: "succeeded", 2: "succeeded"}
    assert not (rig.directory / "began-1").exists()


async def test_an_inventory_drops_the_queue(rig):
    await gated(rig)
    rig.server.drop("w")
    inventory = await rig.take("w", Inventory)
    assert [each.attempt.member for each in inventory.running] == [0]
    (rig.directory / "go").touch()
    await ends(rig, 1)
    assert (await rig.run(3)).attempt.member == 3
    assert not (rig.directory / "began-1").exists()


async def test_a_worker_that_leaves_says_nothing_of_its_queue(rig):
    await gated(rig)
    rig.agents["w"].send_signal(signal.SIGTERM)
    await rig.take("w", None)
    assert [each.attempt.member for _, each in rig.events if isinstance(each, Ended)] == [0]


async def test_short_members_each_find_an_empty_directory_of_their_own(rig):
    rig.define("""
        [ -z "$(ls -A)$(ls -A "$STRETTO_CHECKPOINT")" ] && [ ! -e "$STRETTO_SUMMARY" ] || exit 1
        [ "$(stat -c %a .)" != 500 ] && [ "$(pwd -P)" = "$PWD" ] || exit 2
        echo "$PWD" >> "$HERE/places"
        case $STRETTO_MEMBER in
            2) touch .left ;;
            4) touch "$STRETTO_CHECKPOINT/left" ;;
            6) echo '{}' > "$STRETTO_SUMMARY" ;;
            8) chmod 500 . ;;
        esac
    """)
    await rig.join(STRETTO_AGENT_STORE_DIR="")
    rig.send("w", *ahead(*range(40)))
    assert {each.outcome for each in await ends(rig, 40)} == {"succeeded"}
    assert len(set((rig.directory / "places").read_text().split())) == 40
    assert len(list((rig.directory / "w.work").glob("*-0-*"))) <= 2


async def test_the_next_member_runs_while_outputs_are_stored_but_not_the_one_after(rig):
    rig.prepare_agent(SLOW_STORE)
    rig.define('echo > "$HERE/began-$STRETTO_MEMBER"')
    await rig.join(HERE=str(rig.directory))
    rig.send("w", *ahead(0, 1, 2))
    await rig.written("staging-1")
    assert not (rig.directory / "began-2").exists()
    (rig.directory / "go").touch()
    first = next(each for each in await ends(rig, 3) if each.attempt.member == 0)
    assert first.outcome == "succeeded" and first.storing == 0 and first.ago > 0


async def test_with_a_limit_on_disk_a_slot_is_held_until_the_outputs_are_stored(rig):
    rig.prepare_agent(SLOW_STORE)
    await rig.join(HERE=str(rig.directory))
    rig.send("w", *ahead(0, 1, disk=2**20))
    await rig.written("staging-0")
    assert "Started member 1" not in rig.log()
    (rig.directory / "go").touch()
    assert [each.ago for each in await ends(rig, 2)] == [0, 0]


async def test_the_next_member_s_inputs_are_fetched_ahead_and_removed_on_a_recall(rig):
    for member in range(3):
        (rig.mount / f"grid-{member}").write_text("cells")
    rig.define(inputs=(Input("store", "grid-{{ member }}"),))
    await gated(rig)
    work = rig.directory / "w.work"
    await until(lambda: list(work.glob("1-0-*/work/grid-1")))
    assert not list(work.glob("2-0-*"))
    rig.send("w", Cancel(AttemptId(1, 0), recall=True))
    await until(lambda: not list(work.glob("1-0-*")))


async def test_winners_are_answered_together_only_if_the_operator_asks(rig):
    await rig.join()
    rig.send("w", *ahead(0, 1, 2, 3))
    await ends(rig, 4)
    winners = [Winner(member, 0, "w") for member in range(4)]
    rig.send("w", Publish(tuple(winners[:2])))
    assert [(await rig.take("w", Published)).also for _ in range(2)] == [(), ()]
    rig.send("w", Publish(tuple(winners[2:]), together=True))
    assert await rig.take("w", Published) == Published(2, also=(AttemptId(3, 0),))
    assert len(list((rig.store / "members").iterdir())) == 4


async def test_the_log_counts_the_members_that_were_too_fast_for_a_line(rig):
    await rig.join(STRETTO_AGENT_STORE_DIR="")
    rig.send("w", *ahead(*range(900)))
    await ends(rig, 900)

    def told():
        lines = rig.log().splitlines()
        counted = sum(int(line.split()[0]) for line in lines if "too fast for a line" in line)
        return counted, sum(line.startswith("Ended") for line in lines)

    await until(lambda: sum(told()) == 900)
    assert told()[0] > 0


async def test_an_agent_with_more_slots_than_the_operator_now_counts_takes_none_ahead(rig):
    rig.define(slots=2)
    await rig.join()
    rig.server.drop("w")
    assert (await rig.take("w", Inventory)).queues
    rig.define(slots=1)
    rig.server.drop("w")
    assert not (await rig.take("w", Inventory)).queues
