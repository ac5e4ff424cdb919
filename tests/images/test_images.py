import csv
import json
import os
import re
import socket
import ssl
import tomllib
from pathlib import Path

import openpyxl
import pytest

from stretto.dispatch.protocol import Mpi, Publish, Published, Winner
from tests.images.containers import volume, write

PROJECT = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())["project"]


def files(root):
    return [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]


def megabytes(root):
    return (
        sum({(facts := path.stat()).st_ino: facts.st_size for path in files(root)}.values()) / 1e6
    )


@pytest.mark.parametrize("name", ["stretto", "reservoir", "assimilate"])
def test_an_image_has_a_numeric_user_and_nothing_of_the_machine_that_built_it(name, request):
    image = request.getfixturevalue(name)
    assert image.description["config"]["User"] == "65532:65532"
    assert not re.search("(?i)proxy|index_url|cert|secret", json.dumps(image.description))
    assert not list(image.root.glob("run/secrets/*"))


def test_the_public_roots_are_debians_and_no_more(installed):
    def subjects(*paths):
        contexts = [ssl.create_default_context(cafile=path) for path in paths]
        return {each["subject"] for context in contexts for each in context.get_ca_certs()}

    # Those that this machine was given, such as a proxy's.
    added = subjects(*Path("/usr/local/share/ca-certificates").rglob("*.crt"))
    carried = subjects(installed / "roots/roots.pem")
    assert carried and not carried & added


def test_the_operators_image_is_small_and_has_no_tools_or_plotting(stretto, installed):
    assert megabytes(stretto.root) < 250
    assert megabytes(installed) < 50
    names = {path.name for path in stretto.root.rglob("*")}
    assert not names & {"sh", "gcc", "pip", "matplotlib", "rattler", "arro3", "petsc4py"}


def test_no_module_has_to_be_compiled_at_start(stretto):
    for source in (stretto.root / "opt/stretto").rglob("*.py"):
        if source.name != "stretto-agent.py":
            assert any(source.parent.glob(f"__pycache__/{source.stem}.*.pyc")), source


def test_the_command_is_this_versions(stretto):
    assert stretto.run("stretto", "--version") == (0, f"stretto {PROJECT['version']}\n")


def test_the_operator_gets_as_far_as_asking_for_its_cluster(stretto):
    code, printed = stretto.run("stretto", "operator", "--kubeconfig", "/missing")
    assert code == 1 and "/missing" in printed and "bug" not in printed


def test_the_operators_image_can_read_a_workbook(stretto, tmp_path):
    book = openpyxl.Workbook()
    for row in (["porosity"], [0.25]):
        book.active.append(row)
    book.save(tmp_path / "design.xlsx")
    script = "from stretto.parameters.tables import read; print(read(open('/x', 'rb').read(), 'x'))"
    volumes = {"/x": (tmp_path / "design.xlsx", False)}
    code, printed = stretto.run("python3", "-c", script, volumes=volumes)
    assert code == 0 and "0.25" in printed


def test_the_operators_image_can_evaluate_cel(stretto):
    script = "from stretto.core.workflow.expressions import *\n"
    script += "print(Expression('x > 1').holds({'x': 2}))"
    assert stretto.run("python3", "-c", script) == (0, "True\n")


def test_an_init_container_may_run_twice(stretto, installed, tmp_path):
    volumes = {"/stretto/bin": (target := volume(tmp_path / "bin"), True)}
    for _ in range(2):
        assert stretto.run("stretto-agent", "install", "/stretto/bin", volumes=volumes) == (0, "")
        assert megabytes(target) == megabytes(installed)
        os.truncate(target / "python/bin/python3", 10)


@pytest.mark.parametrize(
    ("directory", "cause"), [("/elsewhere", "Read-only"), ("/opt/stretto/agent", "own directory")]
)
def test_an_install_that_cannot_work_says_why(stretto, directory, cause):
    code, printed = stretto.run("stretto-agent", "install", directory)
    assert code == 1 and printed.startswith("Cannot install the agent") and cause in printed


async def test_the_reservoir_runs_as_two_ranks_for_a_user_with_no_name(pod, reservoir, tmp_path):
    assert "65532" not in (reservoir.root / "etc/passwd").read_text()
    write(tmp_path, {"hosts": f"127.0.0.1 localhost {socket.gethostname()}\n"})
    pod.volumes["/etc/hosts"] = (tmp_path / "hosts", False)
    command = ("reservoir", "--grid", "8x8x4", "--steps", "3")
    pod.define(*command, cores=2, mpi=Mpi(), outputs=("wells.csv",))
    await pod.join(reservoir, user=65532)
    assert "on 2 rank(s)" in await pod.printed()
    pod.send("w", Publish((Winner(0, 0, "w"),)))
    await pod.take("w", Published)
    with (pod.store / "team/stage/members/0/wells.csv").open() as wells:
        assert len(list(csv.DictReader(wells))) >= 3


@pytest.mark.parametrize("name", ["reservoir", "assimilate"])
async def test_the_analysis_runs_as_two_ranks(name, pod, request, tmp_path):
    given = {"observations.csv": "name;value;error\nheight;12;0,5\n"}
    for member in range(20):
        given[f"ensemble/{member}/parameters.json"] = json.dumps({"rate": member})
        given[f"ensemble/{member}/responses.json"] = json.dumps({"height": 2 * member})
    write(tmp_path / "given", given)
    write(tmp_path, {"hosts": f"127.0.0.1 localhost {socket.gethostname()}\n"})
    pod.volumes["/etc/hosts"] = (tmp_path / "hosts", False)
    pod.volumes["/given"] = (tmp_path / "given", False)
    command = ("assimilate", "--parameters", "rate")
    setup = (("cp", "-r", "/given/.", "."),)
    pod.define(*command, setup=setup, cores=2, mpi=Mpi(), outputs=("members.csv",))
    await pod.join(request.getfixturevalue(name), user=65532)
    await pod.printed()
    pod.send("w", Publish((Winner(0, 0, "w"),)))
    await pod.take("w", Published)
    with (pod.store / "team/stage/members/0/members.csv").open() as members:
        rates = [float(row["rate"]) for row in csv.DictReader(members)]
    assert rates == pytest.approx([6] * 20, abs=1)
