import json
import shutil

import pytest
import yaml

from tests.cluster.chart.helm import CHART, HelmError
from tests.unit.chart.test_templates import of_kind

PICKED = {"enabled": True, "labels": {"release": "stack"}}


def pod_of(objects):
    return of_kind(objects, "Deployment")[0]["spec"]["template"]


@pytest.fixture(scope="module")
def plain(helm):
    return helm.template(podAnnotations={"prometheus.io/path": "/mine"})


@pytest.fixture(scope="module")
def full(helm):
    return helm.template(
        logFormat="json",
        prometheus={
            "url": "https://mimir.monitoring/prometheus",
            "token": {"secret": "007"},
            "ca": {"configMap": "roots", "key": "bundle.pem"},
            "headers": {"X-Scope-OrgID": 'a|b: "$(POD_IP)" # {{ c }}'},
            "signalInterval": "1m",
        },
        monitoring={
            "serviceMonitor": PICKED,
            "rules": PICKED,
            "dashboards": {"namespace": "grafana", "annotations": {"grafana_folder": "HPC"}},
        },
    )


def test_by_default_nothing_needs_the_prometheus_operator(plain):
    assert not [each for each in plain if "coreos" in each["apiVersion"]]
    assert pod_of(plain)["metadata"]["annotations"] == {
        "prometheus.io/scrape": "true",
        "prometheus.io/port": "7401",
        "prometheus.io/path": "/mine",
    }
    assert "prometheus" not in str(pod_of(plain)["spec"])


def test_the_service_monitor_finds_every_operator_and_keeps_stages_namespaces(full):
    (monitor,) = of_kind(full, "ServiceMonitor")
    wanted, (endpoint,) = monitor["spec"]["selector"]["matchLabels"], monitor["spec"]["endpoints"]
    (service,) = (
        s for s in of_kind(full, "Service") if wanted.items() <= s["metadata"]["labels"].items()
    )
    assert [port["name"] for port in service["spec"]["ports"]] == [endpoint["port"]]
    assert service["spec"]["selector"].items() <= pod_of(full)["metadata"]["labels"].items()
    assert endpoint["honorLabels"] is True
    assert monitor["metadata"]["labels"]["release"] == "stack"
    assert "annotations" not in pod_of(full)["metadata"]


def test_rules_and_dashboards_come_through_helm_unchanged(full):
    (rule,) = of_kind(full, "PrometheusRule")
    assert rule["spec"] == yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())

    maps = of_kind(full, "ConfigMap")
    shipped = {name: json.loads(text) for each in maps for name, text in each["data"].items()}
    files = (CHART / "files" / "dashboards").iterdir()
    assert shipped == {path.name: json.loads(path.read_text()) for path in files}
    for metadata in (each["metadata"] for each in maps):
        assert metadata["namespace"] == "grafana"
        assert metadata["labels"]["grafana_dashboard"] == "1"
        assert metadata["annotations"] == {"grafana_folder": "HPC"}


def test_the_operator_gets_its_way_to_prometheus_and_no_policy_bars_it(full):
    pod = pod_of(full)["spec"]
    (container,) = pod["containers"]
    assert container["args"][-6:] == [
        "--log-format=json",
        "--prometheus-url=https://mimir.monitoring/prometheus",
        "--prometheus-token-file=/prometheus/token",
        "--prometheus-ca-file=/prometheus/ca.crt",
        '--prometheus-header=X-Scope-OrgID: a|b: "$$(POD_IP)" # {{ c }}',
        "--signal-interval=1m",
    ]
    mount = next(each for each in container["volumeMounts"] if each["mountPath"] == "/prometheus")
    volume = next(each for each in pod["volumes"] if each["name"] == mount["name"])
    assert volume["projected"]["sources"] == [
        {"secret": {"name": "007", "items": [{"key": "token", "path": "token"}]}},
        {"configMap": {"name": "roots", "items": [{"key": "bundle.pem", "path": "ca.crt"}]}},
    ]
    assert [each["spec"]["policyTypes"] for each in of_kind(full, "NetworkPolicy")] == [["Ingress"]]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"token": {"secret": "a"}}, "need prometheus.url"),
        ({"url": "http://p", "ca": {"secret": "a", "configMap": "b"}}, "Keep one"),
        (
            {"url": "http://me:secret@p", "headers": {"A": "b\nC: d"}, "signalInterval": "2h"},
            "(?s)(?=.*/prometheus/url)(?=.*/headers/A)(?=.*/signalInterval)",
        ),
    ],
    ids=["no url", "two authorities", "misshapen"],
)
def test_a_way_to_prometheus_that_cannot_work_is_refused(helm, given, said):
    with pytest.raises(HelmError, match=said):
        helm.template(prometheus=given)


def test_values_that_are_reused_from_a_release_without_these_still_work(helm, tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    values = yaml.safe_load((chart / "values.yaml").read_text())
    for name in ("logFormat", "prometheus", "monitoring"):
        del values[name]
    (chart / "values.yaml").write_text(yaml.safe_dump(values))

    given = {"prometheus": {"url": "http://p"}, "monitoring": {"dashboards": {"enabled": True}}}
    assert "kind: Deployment" in helm.run("template", "stretto", chart)
    text = helm.run("template", "stretto", chart, values=given)
    assert "--prometheus-url=http://p" in text
    assert "grafana_dashboard" in text
