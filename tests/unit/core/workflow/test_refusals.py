"""What is refused before anything runs."""

import pytest
from pydantic import ValidationError

from stretto.core.workflow import graph, vetting
from stretto.core.workflow.nodes import GraphError
from tests.unit.core.workflow.flows import Flow, group, loop, step, workflow

TABLE = {"table": {"step": "a", "path": "next.csv"}}


def nested(levels):
    return group(f"g{levels}", nested(levels - 1)) if levels else step("a")


def refusal(*steps, **spec):
    spec = workflow(*steps, **spec).spec
    try:
        root = graph.build(spec)
    except GraphError as error:
        return str(error)
    found = vetting.designs(root, {})
    problems = vetting.problems(spec, root, found) if isinstance(found, dict) else [found]
    return problems[0].message if problems else None


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("a", after=["b"]), step("b", afterEach="a")], "a waits for b waits for a"),
        ([step("a", after=["a"])], "a waits for a"),
        ([step("a", inputs=[{"step": "b"}]), step("b", after=["a"])], "cycle: Previous"),
        ([step("prior"), step("b", after=["prio"])], 'no step "prio". Did you mean "prior"'),
        ([step("a", inputs=[{"step": "nobody"}])], 'no step "nobody"'),
        ([loop(2), step("b", after=["analysis"])], "not in the same list"),
        ([loop(2, endAfter="nobody")], 'no step "nobody"'),
        ([step("a"), step("a")], "Rename one"),
        ([step("a", when="1 <")], "not valid CEL"),
        ([loop(2, until="analysys.summary.x < 1")], 'Did you mean "analysis"'),
        ([loop(2, until="analysis.sumary.x < 1")], 'Did you mean "summary"'),
        ([step("a"), step("b", when="a.summary.x")], "need not have finished"),
        ([step("a", 3), step("b", 4, afterEach="a")], "b has 4 and a has 3"),
        ([loop(2), step("b", afterEach="cycle")], "no members of its own"),
        ([step("a", 3), step("b", 4, inputs=[{"step": "a"}])], "members: All"),
        ([step("a", 3), step("b", TABLE)], "a step with one member"),
        ([step("a"), step("b", inputs=[{"step": "a", "cycle": "Previous"}])], "not in one loop"),
        ([step("a", outputs=[]), step("b", inputs=[{"step": "a"}])], "keeps no files"),
        ([step("a", suspend=True)], "for the whole workflow"),
        ([step("a", retires=2)], "retires"),
        ([step("a", 1_000_001)], "1000000"),
        ([step("a", pools=[f"p{i}" for i in range(101)])], "100"),
        ([group("g", *(step(f"s{i}") for i in range(200)))], "200 steps"),
        ([nested(4)], "3 levels"),
        ([group("g", loop(101), repeat={"times": 100})], "limit is 10,000"),
    ],
)
def test_a_bad_workflow_is_refused_with_the_cause(steps, message):
    assert message in refusal(*steps).replace("1,000,000", "1000000")


@pytest.mark.parametrize(
    ("steps", "limit"), [([loop(10_001)], "10000"), ([step(f"s{i}") for i in range(201)], "200")]
)
def test_the_schema_itself_refuses_what_it_can_see_to_be_past_a_limit(steps, limit):
    with pytest.raises(ValidationError, match=limit):
        workflow(*steps)


def test_a_workflow_at_the_limits_is_accepted():
    assert refusal(nested(3), loop(10_000), *(step(f"s{i}") for i in range(193))) is None


def test_outputs_cannot_be_passed_on_without_a_store():
    steps = step("a"), step("b", inputs=[{"step": "a"}])
    assert "store" in refusal(*steps, store=None)


def test_a_last_step_that_fits_no_pool_fails_the_workflow_before_the_first_runs():
    last = step("b", after=["a"])
    last["spec"]["template"]["cores"] = 64
    flow = Flow(workflow(step("a"), last)).to_the_end()
    assert flow.condition("Failed").message.startswith("b: ")
    assert flow.trace.workers == []
