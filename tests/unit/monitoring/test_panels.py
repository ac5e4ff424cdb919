from string import Template

import pytest
import yaml

from tests.unit.monitoring.test_alerts import run
from tests.unit.monitoring.test_generated import BOARDS


@pytest.mark.parametrize("minute", [22, 70])
def test_a_stage_shows_its_failures_after_they_have_gone_but_not_a_namesakes(minute, tmp_path):
    """One stage is deleted at minute 10. The next has its name from 20, and its counts until 40."""
    [panel] = (each for each in BOARDS["stretto-stage"]["panels"] if each["title"] == "Failures")
    chosen = {"namespace": "a", "stage": "s", "__range": "6h"}
    query = Template(panel["targets"][0]["expr"]).substitute(chosen)
    labels = 'namespace="a",stage="s"'
    failures = f'stretto_stage_failures_total{{{labels},pool="p",reason='
    series = {
        f"stretto_stage_start_timestamp_seconds{{{labels}}}": "0x9 stale _x9 1200x60",
        failures + '"CannotStart"}': "50x9 stale",
        failures + '"ExitCode",instance="old"}': "9x9 stale",
        failures + '"ExitCode",instance="new"}': "_x20 2x19 stale",
    }
    expected = [{"labels": f'{{{labels},pool="p",reason="ExitCode"}}', "value": 2}]
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": f"{minute}m", "exp_samples": expected}],
    }
    (tmp_path / "case.yaml").write_text(yaml.safe_dump({"tests": [case]}))
    assert "SUCCESS" in run("test", "rules", tmp_path / "case.yaml")
