from pathlib import Path

from stretto.local.reservoir import install, source_root


def test_only_the_simulator_the_analysis_and_mpiexec_go_on_the_path():
    names = {program.name for directory in install() for program in directory.iterdir()}
    assert names == {"reservoir", "assimilate", "mpiexec"}


def test_a_checkout_runs_its_live_files():
    assert source_root() == Path(__file__).resolve().parents[3] / "images/reservoir"


def test_neither_a_members_files_nor_the_users_python_path_are_imported(run, tmp_path):
    for name in ["numpy.py", "reservoir.py"]:
        (tmp_path / name).write_text("raise SystemExit('imported')")
    result = run("reservoir --grid 3x3x1", directory=tmp_path, PYTHONPATH=str(tmp_path))
    assert result.summary["day"] == 3600


def test_mpiexec_hands_each_argument_on_as_it_is(run):
    arguments = ["a b; exit 1", "$HOME", "", "-n", "*"]
    result = run("mpiexec -bind-to none -n 1 printf [%s]", *arguments)
    assert result.stdout == "[a b; exit 1][$HOME][][-n][*]"


def test_mpiexec_fails_when_its_command_does_not_exist(run):
    assert run("mpiexec -n 2 no-such-command", check=False).code == 127
