"""What a member finds in its working directory."""

import asyncio
import shutil

import pytest

from stretto.agent.failure import AttemptError
from stretto.agent.filling import Filling
from stretto.dispatch.protocol import AttemptId, Cancel, Ended, Input, Start
from stretto.store import trees
from stretto.store.location import Bucket
from tests.unit.dispatch.loopback import until

SHOW = "find . -type f | sort | xargs grep -aH ."

# Each fetch is noted, and then waits for $HERE/go, as it would for a slow store.
SLOW_FETCH = """
import pathlib, time
from stretto.store import trees
here, fetch = pathlib.Path({here!r}), trees.fetch
def slowly(files, path, target):
    with (here / "fetches").open("a") as notes:
        print(path, file=notes)
    while not (here / "go").exists():
        time.sleep(0.01)
    return fetch(files, path, target)
trees.fetch = slowly
"""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    ("script", "outcome"), [("true", "failed"), ("printf old > CASE.UNSMRY", "succeeded")]
)
async def test_a_result_that_came_with_the_deck_proves_nothing(rig, script, outcome):
    write(rig.mount, {"deck/CASE.UNSMRY": "old"})
    rig.define(script, inputs=(Input("store", "deck"),), outputs=("*.UNSMRY",))
    ended = await rig.run()
    assert ended.outcome == outcome
    assert outcome == "succeeded" or "only inputs" in ended.failure.message


async def test_an_attempt_ends_even_if_what_it_left_cannot_be_walked(rig):
    rig.prepare_agent("import sys; sys.setrecursionlimit(200)")
    rig.define("mkdir -p " + "d/" * 300 + "; exit 1")
    assert (await rig.run(keep=("d",))).outcome == "failed"
    assert list((rig.directory / "w.work").iterdir()) == []


def project(mount, version, files):
    """As a kubelet writes a ConfigMap or a Secret."""
    old = list(mount.glob("..20*"))
    write(mount / version, files)
    (mount / "..next").symlink_to(version)
    (mount / "..next").rename(mount / "..data")
    for name in files:
        (mount / version / name).chmod(0o755)
        if not (mount / name).is_symlink():
            (mount / name).symlink_to(f"..data/{name}")
    for directory in old:
        shutil.rmtree(directory)
    return str(mount)


async def test_inputs_are_placed_in_order_and_rendered_where_asked(rig):
    deck = {"CASE.DATA": "perm {{ k }}", "inc/raw": "{{ k }}", "over": "deck", "was/dir": "x"}
    write(rig.mount, {f"deck/{name}": text for name, text in deck.items()})
    write(rig.mount, {"grids/007.bin": "seven {{ k }}", "notes.txt": "notes"})
    mount = project(rig.directory / "map", "..2026", {"over": "map {{ member }}", "was": "file"})
    inputs = (
        Input("store", "deck/", render=("*.DATA",)),
        Input("mounted", "ConfigMap map", render=("over",)),
        Input("store", "grids/{{ member:03d }}.bin", to="k{{ k }}/grid", render=("*.bin",)),
        Input("store", "notes.txt"),
        Input("store", "notes.txt", to="inc"),
        Input("store", "deck/inc", to="again"),
    )
    rig.define(SHOW, inputs=inputs)
    await rig.join(STRETTO_AGENT_INPUT_1=mount)
    await rig.run(7, parameters={"k": "1.10"})
    assert rig.printed(7).splitlines() == [
        "./CASE.DATA:perm 1.10",
        "./again/raw:{{ k }}",
        "./inc/notes.txt:notes",
        "./inc/raw:{{ k }}",
        "./k1.10/grid:seven 1.10",
        "./notes.txt:notes",
        "./over:map 7",
        "./was:file",
    ]


async def test_a_rendered_script_stays_executable_and_keeps_its_bytes(rig):
    write(rig.mount, {"bin/run": b"#!/bin/sh\n# \xe6\r\ncat $0 # {{ member }}", "bin/data": ""})
    (rig.mount / "bin/run").chmod(0o755)
    rig.define("./run && test ! -x data", inputs=(Input("store", "bin", render=("run",)),))
    assert (await rig.run()).outcome == "succeeded"
    assert (rig.store / "attempts/0/0-w.log").read_bytes() == b"#!/bin/sh\n# \xe6\r\ncat $0 # 0"


async def test_a_shared_input_is_fetched_once_and_each_member_has_its_own_copy(rig):
    write(rig.mount, {"deck/a": "deck\n"})
    rig.prepare_agent(SLOW_FETCH.format(here=str(rig.directory)))
    rig.define("echo {{ member }} >> a; cat a", inputs=(Input("store", "deck"),), slots=3)
    await rig.join()
    rig.send("w", *(Start(AttemptId(member, 0)) for member in range(5)))
    await until(lambda: len(list(rig.directory.glob("w.work/*/work"))) == 3)
    (rig.directory / "go").touch()
    for _ in range(5):
        member = (await rig.take("w", Ended)).attempt.member
        assert rig.printed(member) == f"deck\n{member}\n"
    assert await rig.written("fetches") == "deck"


@pytest.mark.parametrize("source", ["grid0", "grid{{ member }}"])
async def test_a_cancel_does_not_wait_for_a_fetch(rig, source):
    write(rig.mount, {"grid0": "grid"})
    rig.prepare_agent(SLOW_FETCH.format(here=str(rig.directory)))
    rig.define("cat grid0", inputs=(Input("store", source),))
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)))
    await rig.written("fetches")
    rig.send("w", Cancel(AttemptId(0, 0)))
    assert (await rig.take("w", Ended)).outcome == "cancelled"
    (rig.directory / "go").touch()
    assert (await rig.run(0, 1)).outcome == "succeeded"
    await until(lambda: not list(rig.directory.glob("w.work/inputs/0-*")))


async def test_members_of_a_worker_see_one_version_of_a_config_map(rig):
    mount = project(rig.directory / "map", "..2026", {"a": "old"})
    rig.define("ls -A; cat a", inputs=(Input("mounted", "ConfigMap map"),))
    await rig.join(STRETTO_AGENT_INPUT_0=mount)
    await rig.run(0)
    project(rig.directory / "map", "..2027", {"a": "new"})
    await rig.run(1)
    assert rig.printed(0) == rig.printed(1) == "a\nold"


async def test_an_input_that_is_missing_or_leads_outside_is_bad_input(rig):
    write(rig.mount, {"grids/a": "a"})
    (rig.mount / "grids/link").symlink_to("/etc/passwd")
    rig.define("true", inputs=(Input("store", "grids/{{ name }}", to="{{ to }}"),))
    cases = [
        ("b", "x", "no input 'grids/b' in the store"),
        ("*", "x", "no input 'grids/*'"),
        ("", "x", "a value is empty"),
        ("../../w.token", "x", "leaves the store"),
        ("link", "x", "out of the store"),
        ("a", "../x", "leaves the working directory"),
        ("a", str(rig.directory / "x"), "leaves the working directory"),
        ("a", "x" * 300, "too long"),
    ]
    for member, (name, to, words) in enumerate(cases):
        failure = (await rig.run(member, parameters={"name": name, "to": to})).failure
        assert failure.reason == "BadInput" and words in failure.message, failure


def test_a_path_with_a_null_is_refused():
    with pytest.raises(AttemptError, match="null"):
        Filling(0, {"x": "a\0"}).path("{{ x }}", "outputs")


async def test_an_input_that_was_missing_is_looked_for_again(rig):
    rig.define("cat late", inputs=(Input("store", "late"),))
    assert (await rig.run(0)).failure.reason == "BadInput"
    write(rig.mount, {"late": "here"})
    assert (await rig.run(1)).outcome == "succeeded"


async def test_a_store_that_is_away_is_waited_for_and_then_blamed(rig):
    write(rig.mount, {"1": "", "2": ""})
    rig.define("true", inputs=(Input("store", "{{ member }}"),), store_patience=1)
    assert (await rig.run(1)).outcome == "succeeded"
    rig.mount.rename(rig.directory / "away")
    waiting = asyncio.create_task(rig.run(2))
    await until(lambda: "trying again" in rig.log())
    (rig.directory / "away").rename(rig.mount)
    assert (await waiting).outcome == "succeeded"
    rig.mount.rename(rig.directory / "away")
    assert (await rig.run(1, 1)).failure.reason == "StoreError"


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
async def test_a_bad_template_is_located_without_quoting_a_secret(rig, kind):
    mount = project(rig.directory / "map", "..2026", {"CASE": "one\ntwo {{ porosty }}"})
    rig.define("true", inputs=(Input("mounted", f"{kind} deck", render=("CASE",)),))
    await rig.join(STRETTO_AGENT_INPUT_0=mount)
    failure = (await rig.run(parameters={"porosity": "0.2"})).failure
    assert failure.reason == "BadInput"
    assert failure.message.startswith(f"CASE of the input '{kind} deck', line 2:")
    assert 'Did you mean "porosity"?' in failure.message
    assert ("porosty" in failure.message) == (kind == "ConfigMap")


async def test_a_file_to_render_must_exist_and_be_within_the_limit(rig):
    write(rig.mount, {"0/CASE.DAT": "", "1/CASE.DATA": ""})
    with (rig.mount / "1/CASE.DATA").open("wb") as file:
        file.truncate(2**26 + 1)
    rig.define("true", inputs=(Input("store", "{{ member }}", render=("CASE.DATA",)),))
    for member, words in enumerate(['Did you mean "CASE.DAT"?', "limit of 64 MiB"]):
        failure = (await rig.run(member)).failure
        assert failure.reason == "BadInput" and words in failure.message


async def test_inputs_come_from_buckets_and_outputs_go_to_one(rig, s3_server):
    store, other = (
        Bucket(s3_server.new_bucket(), s3_server.endpoint, None, s3_server.keys) for _ in range(2)
    )
    write(rig.directory, {"deck/run": "#!/bin/sh\necho {{ k }} | cat - grid > out"})
    (rig.directory / "deck/run").chmod(0o755)
    deck = trees.upload(store.files(), rig.directory / "deck", "uploads").path
    other.files().write("grids/a b#1", [b"grid"])
    keys = project(rig.directory / "keys", "..2026", s3_server.keys)
    inputs = (
        Input("store", deck, render=("run",)),
        Input("s3", other.url + "/grids/{{ k }}", to="grid", endpoint=other.endpoint),
    )
    rig.define(command=("./run",), inputs=inputs, outputs=("out",))
    await rig.join(
        STRETTO_AGENT_STORE_DIR="",
        STRETTO_AGENT_STORE_URL=store.url,
        STRETTO_AGENT_STORE_ENDPOINT=store.endpoint,
        STRETTO_AGENT_STORE_KEYS_DIR=keys,
        STRETTO_AGENT_INPUT_1=keys,
    )
    assert (await rig.run(parameters={"k": "a b#1"})).outcome == "succeeded"
    assert (await rig.publish()).result == "published"
    assert b"".join(store.files().read("team/stage/members/0/out")) == b"a b#1\ngrid"
    for member, (value, words) in enumerate([("b", "no input"), ("../..", "leaves the bucket")], 1):
        failure = (await rig.run(member, parameters={"k": value})).failure
        assert failure.reason == "BadInput" and words in failure.message


async def test_a_value_cannot_choose_the_bucket(rig):
    rig.define(
        "true", inputs=(Input("s3", "s3://b{{ k }}/x", endpoint=f"http://127.0.0.1:{rig.port}"),)
    )
    await rig.join(STRETTO_AGENT_INPUT_0=str(rig.mount))
    failure = (await rig.run(parameters={"k": "2"})).failure
    assert failure.reason == "BadInput" and "bucket's name" in failure.message
