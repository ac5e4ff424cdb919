import itertools
import json
import re

import pytest

from monitoring import generate, validate
from stretto.controller.driver import Driver
from stretto.controller.metrics import REGISTRY, owners
from stretto.controller.metrics.exporter import Exporter
from stretto.controller.mirror import Mirror
from tests.cluster.chart.helm import CHART

FILES = generate.files()
BOARDS = {path.stem: json.loads(text) for path, text in FILES.items()}
ENDINGS = {"counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"], "gauge": [""]}
FAMILIES = [
    *REGISTRY.collect(),
    *Exporter(None, Driver(), Mirror(None), bool, Mirror(None)).collect(),
]


def test_the_charts_dashboards_are_what_the_generator_writes():
    found = {path: path.read_text("utf-8") for path in generate.DIRECTORY.iterdir()}
    assert found == FILES, "Run `make generate`."


def test_dashboards_and_alerts_ask_only_for_what_the_operator_exports():
    exported = {each.name + end for each in FAMILIES for end in ENDINGS[each.type]}
    texts = [*FILES.values(), (CHART / "files" / "alerts.yaml").read_text()]
    for text in texts:
        asked = set(re.findall(r"\b(?:stretto|process)_\w+", text))
        assert asked
        assert asked - exported == set()


def test_the_page_has_every_metric():
    page = (CHART.parents[1] / "docs" / "monitoring.md").read_text()
    # The page says once that a workflow has a stage's metrics.
    shared = {f"stretto_workflow_{name}" for name in owners.FAMILIES}
    own = [each for each in FAMILIES if each.name not in shared]
    names = [each.name + "_total" * (each.type == "counter") for each in own]
    assert [name for name in names if name.startswith("stretto") and f"`{name}`" not in page] == []


@pytest.mark.parametrize("uid", BOARDS)
def test_every_query_goes_to_the_data_source_that_is_chosen(uid):
    source, *variables = BOARDS[uid]["templating"]["list"]
    panels = [panel for panel in BOARDS[uid]["panels"] if panel["type"] != "row"]
    askers = [*variables, *panels, *(target for panel in panels for target in panel["targets"])]
    assert (source["type"], source["query"]) == ("datasource", "prometheus")
    assert {each["datasource"]["uid"] for each in askers} == {"${" + source["name"] + "}"}


@pytest.mark.parametrize("uid", BOARDS)
def test_a_name_is_a_regular_expression_only_where_grafana_escapes_it(uid):
    _, *variables = BOARDS[uid]["templating"]["list"]
    text = json.dumps(BOARDS[uid])
    for variable in variables:
        before = set(re.findall(rf'(..)\\"\${variable["name"]}\b', text))
        assert {each == "=~" for each in before} == {variable["multi"]}
        assert variable["allowCustomValue"] is False


def test_no_link_hands_many_values_to_a_variable_that_takes_one():
    variables = [each for board in BOARDS.values() for each in board["templating"]["list"]]
    many = {each["name"] for each in variables if each.get("multi")}
    one = {each["name"] for each in variables if not each.get("multi")}
    assert many
    assert many & one == set()


@pytest.mark.parametrize("uid", BOARDS)
def test_panels_fill_the_page_without_overlap(uid):
    places = [panel["gridPos"] for panel in BOARDS[uid]["panels"]]
    cells = [
        cell
        for at in places
        for cell in itertools.product(
            range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
        )
    ]
    height = max(at["y"] + at["h"] for at in places)
    assert sorted(cells) == sorted(itertools.product(range(24), range(height)))


def test_validation_names_what_is_wrong_and_refuses_a_schema_that_checks_nothing(tmp_path, capsys):
    panels = {"type": "array", "items": {"properties": {"title": {"type": "string"}}}}
    schema, empty, bad = (tmp_path / name for name in ("schema", "empty", "bad.json"))
    schema.write_text(json.dumps({"properties": {"panels": panels}}))
    empty.write_text("{}")
    bad.write_text('{"panels": [{"title": 3}]}')

    assert validate.main([str(schema)]) == 0
    assert capsys.readouterr().out.count(": valid") == len(BOARDS)
    assert validate.main([str(schema), str(bad)]) == 1
    assert "$.panels[0].title: 3 is not of type 'string'" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="not the schema of a dashboard"):
        validate.main([str(empty)])
