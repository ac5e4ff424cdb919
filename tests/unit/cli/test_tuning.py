"""`check`, `try` and `simulate` with `tuning`."""

import json
from pathlib import Path

import pytest
import yaml

from tests.unit.examples.test_examples import stretto as in_a_process

POOL = {"site": "OnPrem", "worker": {"cpu": 4, "memory": "8Gi"}, "maxWorkers": 2}
TEMPLATE = {"image": "model", "command": ["echo", "{{ ksp }}"], "mpi": {}}
KSP = {"ksp": ["cg", "<b>gmres</b>"]}


def write(tuning, world=None, **more):
    spec = {"members": {"count": 30}, "template": TEMPLATE, "tuning": tuning} | more
    specs = {"WorkerPool": POOL, "EnsembleStage": spec} | ({"World": world} if world else {})
    common = {"apiVersion": "stretto.dev/v1alpha1", "metadata": {"name": "case"}}
    documents = [common | {"kind": kind, "spec": spec} for kind, spec in specs.items()]
    Path("s.yaml").write_text(yaml.safe_dump_all(documents))


@pytest.mark.parametrize(
    ("tuning", "more", "says"),
    [
        ({"options": KSP | {"pc": ["ilu"]}}, {}, 'tuning.options.pc: The template never uses "pc"'),
        ({"options": {"ksp": []}}, {}, "tuning.options.ksp: "),
        ({"options": KSP, "cores": []}, {}, "tuning.cores: "),
        ({"tolerance": 0.1}, {}, "have options or cores"),
        ({"options": KSP, "cores": [1, 8]}, {}, "tuning.cores[1]: A member needs 8 cores"),
        (
            {"options": {"ksp": list(range(501))}, "cores": [1, 2]},
            {},
            "1,002 combinations, and the limit is 1,000",
        ),
        ({"options": KSP}, {"members": {"grid": {"KSP": [1]}}}, "would both be STRETTO_PARAM_KSP"),
        ({"options": KSP}, {"members": {"count": 3, "min": 4}}, "members.min: It is 4"),
        (
            {"options": KSP, "cores": [12]},
            {"template": TEMPLATE | {"mpi": {"spanWorkers": True}}},
            "in at most 2 workers",
        ),
    ],
)
def test_what_cannot_be_tuned_is_refused_with_the_cause(stretto, tuning, more, says):
    write(tuning, **more)
    run = stretto("check", "-f", "s.yaml")
    assert run.code == 1
    assert says in run.err


@pytest.mark.parametrize(("deck", "code"), [("SOLVER {{ pc }} /", 0), ("ID {{ member }}", 1)])
def test_an_option_may_be_used_by_a_rendered_file_alone(stretto, deck, code):
    Path("deck.txt").write_text(deck)
    inputs = [{"local": "deck.txt", "render": ["deck.txt"]}]
    store = {"volume": {"claimName": "results"}}
    write({"options": KSP | {"pc": ["ilu", "amg"]}}, inputs=inputs, store=store)
    run = stretto("check", "-f", "s.yaml")
    assert (run.code, 'never uses "pc"' in run.err) == (code, bool(code))


def test_a_member_is_tried_with_the_first_values(stretto):
    write(
        {"options": KSP, "cores": [2, 1]}, template={"image": "x", "command": TEMPLATE["command"]}
    )
    record = json.loads(in_a_process("try", "-f", "s.yaml", "--dir", "here", "-o", "json").stdout)
    assert record["command"] == ["echo", "cg"]
    assert record["tuning"] == {"options": {"ksp": "cg"}, "cores": 1}


def test_the_report_shows_what_was_tried_and_keeps_values_as_text(stretto):
    slower = {"options": {"ksp": "<b>gmres</b>"}, "factor": 1.3}
    write({"options": KSP, "cores": [1]}, {"memberWork": [10] * 30, "candidates": [slower]})
    out = stretto("simulate", "-f", "s.yaml", "--picture", "page.html").out

    rows = [line.split() for line in out.splitlines() if line.startswith("ksp=")]
    assert [row[-2:] for row in rows] == [["1.00", "Chosen"], ["1.30", "Sound"]]
    assert "ksp=&lt;b&gt;gmres&lt;/b&gt;, 1 core" in Path("page.html").read_text()
    attempts = json.loads(stretto("simulate", "-f", "s.yaml", "-o", "json").out)["attempts"]
    assert attempts[-1]["tuning"] == {"options": {"ksp": "cg"}, "cores": 1}
