import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.cli.workflow_cases import EXAMPLE, step, workflow, written


def attempt(file, *arguments):
    """In a process of its own: it kills every child of the one that it runs in."""
    command = [sys.executable, "-m", "stretto", "try", "-f", file, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def tried(file, *arguments):
    run = attempt(file, "-o", "json", *arguments)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_each_step_of_a_cycle_takes_the_directories_that_the_ones_before_left(stretto):
    tried(EXAMPLE, "--step=start", "--dir=start")
    for member in (0, 3):
        own = f"--member={member}"
        tried(EXAMPLE, "--step=guess", own, "--input=start=start", f"--dir=g/{member}")
        tried(EXAMPLE, "--step=score", own, "--input=guess=g", f"--dir=s/{member}")
    assert Path("s/3/score").read_text() == "13 29\n"
    update = tried(EXAMPLE, "--step=update", "--input=score=s", "--dir=u")
    assert update["summary"] == {"miss": 32}
    alone = tried(EXAMPLE, "--step=update", "--input=score=s/3", "--dir=alone")
    assert alone["summary"] == {"miss": 29}
    tried(EXAMPLE, "--step=guess", "--cycle=1", "--input=update=u", "--dir=next")
    assert Path("next/guess").read_text() == "23\n"


def test_a_first_cycle_goes_without_the_previous_ones_outputs(stretto):
    inputs = [{"step": "a", "cycle": "Previous", "to": "last"}]
    command = "echo {{ cycle }} $STRETTO_CYCLE $(ls) > ../seen; touch out"
    file = written(workflow(step("a", 1, command, {"inputs": inputs}, repeat={"times": 3})))
    tried(file, "--dir=0")
    assert Path("seen").read_text() == "0 0\n"
    tried(file, "--cycle=2", "--input=a=0", "--dir=2")
    assert Path("seen").read_text() == "2 2 last\n"


def test_members_come_from_the_table_among_another_steps_outputs(stretto):
    table = {"table": {"step": "a", "path": "out.csv"}}
    inputs = [{"step": "a", "path": "out-{{ k }}", "to": "mine"}]
    file = written(
        workflow(
            step("a", 1, "printf 'k\\n5\\n7\\n' > out.csv; echo seven > out-7"),
            step("b", table, "cp mine out", {"inputs": inputs}),
        )
    )
    assert "--input a=DIR" in stretto("try", "-f", file, "--step=b").err
    tried(file, "--step=a", "--dir=a")
    tried(file, "--step=b", "--member=1", "--input=a=a", "--dir=b")
    assert Path("b/out").read_text() == "seven\n"
    assert "takes a/out-5 from a" in attempt(file, "--step=b", "--input=a=a").stderr


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "Choose a step with --step: start, search.guess,"),
        (["--step=gess"], 'Did you mean "guess"?'),
        (["--step=guess"], "--input start=DIR"),
        (["--step=guess", "--cycle=1"], "--input search.update=DIR"),
        (["--step=guess", "--cycle=8"], "from 0 to 7"),
        (["--step=guess", "--cycle=1.1"], "a number for each loop"),
        (["--step=start", "--cycle=1"], "in no loop"),
        (["--step=guess", "--input=start=nowhere"], "nowhere is not one"),
        (["--step=score", "--input=guess=some"], "nothing of member 0"),
    ],
)
def test_what_is_missing_is_named_with_the_option_that_gives_it(stretto, arguments, says):
    Path("some/2").mkdir(parents=True)
    run = stretto("try", "-f", EXAMPLE, *arguments)
    assert (run.code, says in run.err) == (1, True), run.err
