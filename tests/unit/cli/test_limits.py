"""The files are those whose refusal `make bench` times."""

import json

import pytest
import yaml

from benchmarks.limits import manifests, refusals
from stretto.api.members import MAX_LISTED
from stretto.manifests import lengths

BY_NAME = {limit.name: limit for limit in (*refusals.LIMITS, *refusals.ABSURD)}
QUICK = ["count", "grid × count", "pools", "steps", "levels", "cycles", "nested loops", "tuning"]


def run(stretto, directory, limit, size):
    refusals.write(limit.files(size), directory)
    done = stretto(limit.commands[0], "-f", "manifest.yaml")
    return done.code, done.out + done.err


@pytest.mark.parametrize("name", QUICK)
def test_a_limit_is_exact_and_a_refusal_names_it(stretto, tmp_path, name):
    limit = BY_NAME[name]
    code, said = run(stretto, tmp_path, limit, limit.most)
    assert code == 0, said

    code, said = run(stretto, tmp_path, limit, limit.most + 1)
    assert code != 0
    assert limit.is_named_in(said), said


def test_a_summary_past_its_limit_is_dropped_and_its_member_succeeds(tmp_path):
    limit = refusals.SUMMARY
    for size, refused in ((limit.most, False), (limit.most + 1, True)):
        refusals.write(limit.files(size), tmp_path)
        # In this process, `try` would end the servers of other tests as a member's leftovers.
        done = refusals.capped("try", tmp_path)
        assert (done.code, limit.is_named_in(done.said)) == (0, refused)


@pytest.mark.parametrize("name", ["grid of 10¹⁸", "list of 1,000,001", "10¹⁸ combinations"])
def test_what_would_fill_memory_is_refused_under_a_cap(tmp_path, name):
    limit = BY_NAME[name]
    refusals.write(limit.files(limit.most + 1), tmp_path)
    assert limit.is_named_in(refusals.capped("check", tmp_path).said)


def in_block(rows):
    head = "kind: EnsembleStage\nspec:\n  members:\n    list:\n"
    return head + "    - k: 1\n      name: a\n" * rows + "  pools:\n    - free\n"


def in_json(rows):
    return json.dumps(manifests.stage({"list": [{"k": 'a", "b}, {'}] * rows}))


@pytest.mark.parametrize(("written", "line"), [(in_block, 5), (in_json, 1)])
def test_a_long_list_is_counted_exactly_without_being_built(written, line):
    assert lengths.excess(written(MAX_LISTED)) is None
    found = lengths.excess("kind: ConfigMap\n---\n" + written(MAX_LISTED + 1))
    assert (found.line, found.path) == (2 + line, ("spec", "members", "list"))


def test_a_parameter_may_be_named_like_a_list_that_is_limited():
    values = [f"a-rather-long-value-{index}" for index in range(6000)]
    stage = manifests.stage({"grid": {"pools": values, "steps": list(values)}})
    assert lengths.excess(yaml.dump(stage, Dumper=yaml.CSafeDumper)) is None
