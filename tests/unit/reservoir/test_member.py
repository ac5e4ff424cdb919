import json
import subprocess

import numpy as np
import pytest

CASE = "reservoir --grid 6x5x3"


def permeability(result):
    return result.state["permeability"]


def test_the_outputs_are_tidy(default_case):
    lines = (default_case.directory / "wells.csv").read_text().splitlines()
    assert lines[0] == "day,well,oil_rate,water_rate,water_cut,bhp"
    assert [(row["day"], row["well"]) for row in default_case.wells] == [
        (180 * step, well) for step in range(1, 21) for well in ["INJ", "P1", "P2", "P3", "P4"]
    ]
    for name in ["pressure", "saturation", "permeability"]:
        assert default_case.state[name].shape == (20, 20, 20)


def test_the_seed_alone_decides_the_result(run):
    seed = str(2**63 + 5)
    member = run(CASE, STRETTO_SEED=seed, STRETTO_MEMBER="3")
    again = run(f"{CASE} --seed {seed}", STRETTO_SEED="1")
    other = run(CASE, STRETTO_SEED="5", STRETTO_MEMBER="3")
    assert np.array_equal(permeability(member), permeability(again))
    assert np.array_equal(member.wells, again.wells)
    assert not np.allclose(permeability(member), permeability(other), rtol=0.1)
    assert not np.allclose(member.wells["oil_rate"], other.wells["oil_rate"], rtol=0.1)


def test_without_a_seed_the_index_tells_members_apart(run):
    member = run(CASE, STRETTO_MEMBER="7")
    assert np.array_equal(permeability(member), permeability(run(f"{CASE} --seed 7")))


def test_the_summary_and_the_progress_go_where_they_are_asked_for(run, tmp_path):
    summary, progress = tmp_path / "summary", tmp_path / "progress"
    result = run(
        CASE,
        STRETTO_MEMBER="4",
        STRETTO_SEED="9",
        STRETTO_SUMMARY=str(summary),
        STRETTO_PROGRESS=str(progress),
    )
    assert json.loads(summary.read_text()) == result.summary
    assert (result.summary["member"], result.summary["seed"]) == (4, 9)
    assert float(progress.read_text()) == 1
    assert sorted(tmp_path.iterdir()) == [progress, summary]


@pytest.mark.usefixtures("clean_shared_memory")
def test_progress_is_written_while_the_run_goes_on(environ, tmp_path):
    # Its log fills the pipe, which holds the run far from its end.
    with subprocess.Popen(
        [*CASE.split(), "--steps", "100000"],
        cwd=tmp_path,
        env={**environ, "STRETTO_PROGRESS": "progress"},
        stdout=subprocess.PIPE,
    ) as process:
        next(line for line in process.stdout if line.startswith(b"step 101/"))
        process.kill()
    assert 0.001 <= float((tmp_path / "progress").read_text()) < 1


def test_a_fraction_is_the_start_of_the_whole_run_on_the_whole_grid(run, default_case):
    result = run("reservoir", STRETTO_FRACTION="0.15", STRETTO_PROGRESS="progress")
    assert np.array_equal(result.wells, default_case.wells[: 3 * 5])
    assert float((result.directory / "progress").read_text()) == 1


@pytest.mark.parametrize(("fraction", "days"), [("0.01", [36]), ("0.125", [180, 360, 450])])
def test_a_fraction_between_steps_cuts_the_last_one_short(run, fraction, days):
    assert run(CASE, STRETTO_FRACTION=fraction).well("P1")["day"] == pytest.approx(days)


@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        ("--grid 20x20", {}, "--grid: '20x20' is not three counts"),
        ("--grid 20x0x20", {}, "--grid: '20x0x20' is not three counts"),
        ("--grid 2000x2000x2000", {}, "32-bit indexes"),
        ("--grid 20x1x1", {}, "or use --wells pair"),
        ("--grid 1x1x5 --wells pair", {}, "at least 2 cells"),
        ("--steps 0", {}, "--steps: '0' is not a whole number of 1 or more"),
        ("--days nan", {}, "--days: 'nan' is not a number above 0"),
        ("--ksp lu", {}, "gmres"),
        ("--gird 5x5x5", {}, "unrecognized arguments: --gird"),
        ("--connate-water 0.5 --residual-oil 0.5", {}, "nothing can flow"),
        ("--well-radius 10", {}, "lower --well-radius below 4.95"),
        ("", {"STRETTO_SEED": "abc"}, "STRETTO_SEED: 'abc' is not a whole number"),
        ("", {"STRETTO_FRACTION": "5"}, "STRETTO_FRACTION: '5' is not a number above 0 and at"),
    ],
)
def test_bad_input_is_refused_in_one_line(run, options, variables, words):
    result = run(f"reservoir {options}", check=False, **variables)
    assert result.code == 2
    [line] = result.stderr.splitlines()
    assert words in line
