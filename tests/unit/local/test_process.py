import os
import subprocess

import psutil
import pytest

from stretto.local import streams
from stretto.local.process import Launcher, StartError
from tests.unit.local.processes import LEAVE_ORPHAN, alive


@pytest.fixture
async def start(tmp_path):
    started = []
    with (tmp_path / "lock").open("w") as lock:
        launcher = Launcher(lock.fileno())

        async def start(*command, stdin=subprocess.DEVNULL):
            output, theirs = os.pipe()
            reader = await streams.reader(output)
            env = {"PATH": os.defpath}
            try:
                process = await launcher.start(
                    command, env=env, cwd=tmp_path, stdin=stdin, stdout=theirs, stderr=theirs
                )
            finally:
                os.close(theirs)
            started.append(process)
            return process, reader

        yield start
        for process in started:
            await process.stop(grace=0)


async def test_an_orphan_in_its_own_session_dies_when_the_command_exits(start):
    stdin, typed = os.pipe()
    process, output = await start("sh", "-c", f"{LEAVE_ORPHAN}; read _; exit 3", stdin=stdin)
    orphan = psutil.Process(int(await output.readline()))
    os.close(stdin)
    os.close(typed)
    assert await process.wait() == 3
    assert not alive(orphan)


async def test_a_command_that_ignores_sigterm_is_killed_with_its_tree(start):
    process, output = await start("sh", "-c", f"trap '' TERM; {LEAVE_ORPHAN}; sleep 600")
    orphan = psutil.Process(int(await output.readline()))
    await process.stop(grace=0.1)
    assert await process.wait() == 137
    assert not alive(orphan)


async def test_sigterm_shows_as_exit_code_143(start):
    process, _ = await start("sleep", "600")
    process.terminate()
    assert await process.wait() == 143


async def test_a_command_inherits_no_variable_and_no_descriptor(start):
    _, output = await start("env")
    assert await output.read() == f"PATH={os.defpath}\n".encode()
    _, output = await start("sh", "-c", "ls /proc/$$/fd; true")
    assert (await output.read()).split() == [b"0", b"1", b"2"]


async def test_a_missing_command_is_named(start):
    with pytest.raises(StartError, match="no-such-command"):
        await start("no-such-command")
