import subprocess
from pathlib import Path

import yaml

from tests.cluster.chart.helm import CHART
from tests.debian import promtool

RULES = CHART / "files" / "alerts.yaml"
CASES = Path(__file__).with_name("alerts.test.yaml")


def run(*arguments):
    done = subprocess.run([promtool(), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_rules_pass_promtools_check():
    assert "SUCCESS: 10 rules found" in run("check", "rules", RULES)


def test_each_alert_fires_and_not_on_its_near_misses():
    assert "SUCCESS" in run("test", "rules", CASES)


def test_each_alert_has_a_case_and_a_place_on_the_page():
    page = (CHART.parents[1] / "docs" / "monitoring.md").read_text()
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]:
        assert f'alertname="{rule["alert"]}"' in CASES.read_text()
        assert f"### {rule['alert']}\n" in page
        assert rule["annotations"].keys() == {"summary", "description"}
