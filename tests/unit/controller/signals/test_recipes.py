"""The queries of examples/signals, as they stand there, in a real Prometheus."""

import contextlib
import http.client
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from stretto.local import standalone
from stretto.local.control_plane import some_free_ports
from tests import debian

RECIPES = Path(__file__).parents[4] / "examples" / "signals"
GIB = 2**30


def query(name):
    [text] = yaml.safe_load((RECIPES / f"{name}.yaml").read_text())["spec"]["signals"].values()
    return text


def now(name, value, **labels):
    pairs = ",".join(f'{label}="{text}"' for label, text in labels.items())
    return {f"{name}{{{pairs}}}": [(0, value)]}


def node_exporter_series(directory):
    """What the real exporter makes of a /proc/stat of ours, over three minutes."""
    # Hundredths of each second, for user, nice, system, idle, iowait, irq, softirq and steal.
    busy, resting = [50, 0, 10, 0, 0, 0, 0, 40], [0, 0, 0, 90, 10, 0, 0, 0]
    machines = {"onprem": [busy, busy, resting], "idle": [[1, 0, 0, 98, 0, 0, 0, 1]]}
    series = {}
    for pool, cores in machines.items():
        [port] = some_free_ports(1)
        command = [str(debian.node_exporter()), f"--web.listen-address=127.0.0.1:{port}"]
        command += ["--collector.disable-defaults", "--collector.cpu"]
        command += [f"--path.procfs={directory}", f"--path.sysfs={directory}"]

        def scrape(port=port):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            with contextlib.suppress(OSError), contextlib.closing(connection):
                connection.request("GET", "/metrics")
                return connection.getresponse().read().decode()

        with standalone.running("node-exporter", command, {}, directory, scrape):
            for second in range(-180, 1, 30):
                ticks = [" ".join(str(rate * (1000 + second)) for rate in core) for core in cores]
                stat = "".join(f"cpu{core} {each} 0 0\n" for core, each in enumerate(ticks))
                (directory / "stat").write_text(stat)
                for line in scrape().splitlines():
                    if line.startswith("node_cpu_seconds_total"):
                        name, value = line.replace("{", f'{{pool="{pool}",').split()
                        series.setdefault(name, []).append((second, value))
    return series


def node(name, pods=(), cpu=64, memory=256, pool="shared", ready="true", cordoned=0):
    """`pods` are each a phase, cores and GiB, for each of two containers."""
    series = {}
    for replica in ("a", "b"):
        on = {"node": name, "instance": replica}
        series |= now("kube_node_labels", 1, label_node_pool=pool, **on)
        series |= now("kube_node_spec_unschedulable", cordoned, **on)
        for status in ("true", "false", "unknown"):
            labels = on | {"condition": "Ready", "status": status}
            series |= now("kube_node_status_condition", int(status == ready), **labels)
        series |= amounts("kube_node_status_allocatable", cpu, memory, on)
        series |= now("kube_node_status_allocatable", 3, resource="pods", unit="integer", **on)
        for number, (phase, cores, gib) in enumerate(pods):
            pod = {"namespace": "n", "pod": f"{name}-{number}", "uid": "u", "instance": replica}
            for each in ("Pending", "Running", "Succeeded", "Failed", "Unknown"):
                series |= now("kube_pod_status_phase", int(each == phase), phase=each, **pod)
            for container in ("main", "sidecar"):
                labels = pod | on | {"container": container}
                series |= amounts("kube_pod_container_resource_requests", cores, gib, labels)
    return series


def amounts(name, cores, gib, labels):
    cpu = now(name, cores, resource="cpu", unit="core", **labels)
    return cpu | now(name, gib * GIB, resource="memory", unit="byte", **labels)


def offering(price, zone, available=1, capacity_type="spot", instance_type="c7i.4xlarge"):
    name = "karpenter_cloudprovider_instance_type_offering"
    labels = {"instance_type": instance_type, "capacity_type": capacity_type, "zone": zone}
    prices = now(f"{name}_price_estimate", price, **labels)
    return prices | now(f"{name}_available", available, **labels)


def jobs(count, seconds, user, state="pending", partition="batch"):
    labels = {"state": state, "account": "a", "partition": partition, "user": user}
    return now("slurm_job_count", count, **labels) | now("slurm_job_seconds", seconds, **labels)


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return (
        node_exporter_series(tmp_path_factory.mktemp("proc"))
        | node("empty")  # 4 fit
        | node("short-of-cores", [("Running", 8, 1), ("Pending", 1, 1)])  # 2
        | node("short-of-memory", [("Running", 1, 100)])  # 1
        | node("done", [("Succeeded", 32, 1)])  # 4
        | node("overbooked", [("Running", 40, 1)])
        | node("lost", ready="unknown")
        | node("cordoned", cordoned=1)
        | node("elsewhere", pool="closed", cordoned=1)
        | node("other", pool="other")
        | offering(0.25, "a")
        | offering(0.31, "b")
        | offering(0.60, "c", available=0)
        | offering(0.71, "a", capacity_type="on-demand")
        | offering(0.90, "a", instance_type="c7i.16xlarge")
        | jobs(3, 900, "u")
        | jobs(1, 1500, "v")
        | jobs(9, 1e6, "u", state="running")
        | jobs(9, 1e6, "u", partition="gpu")
        | now("slurm_stats_jobs_total", 77, state="started")
    )


@pytest.mark.parametrize(
    ("recipe", "edit", "value"),
    [
        ("cpu-steal", (), 0.6),
        ("cpu-steal", ("onprem", "idle"), 0.99),
        ("cpu-steal", ("onprem", "unscraped"), None),
        ("free-nodes", (), 11),
        ("free-nodes", ("shared", "closed"), 0),
        ("free-nodes", ("shared", "unlabelled"), None),
        ("spot-price", (), 0.31),
        ("spot-price", ("c7i", "unknown"), None),
        ("slurm-wait", (), 30 + 2 * 600),
        ("slurm-wait", ("batch", "empty"), 30),
        ("slurm-wait", ("slurm_", "unscraped_"), None),
    ],
)
async def test_a_recipe_gives_its_number_or_nothing(reader, recipe, edit, value):
    event = await reader.read(query(recipe).replace(*edit) if edit else query(recipe))
    if value is None:
        assert event.reason == "NoSeries"
    else:
        assert event.value == pytest.approx(value, rel=0.02)
        assert 0 < event.age < 120


def test_the_recipes_are_valid_pools():
    files = [f"--filename={file}" for file in RECIPES.glob("*.yaml")]
    run = subprocess.run([sys.executable, "-m", "stretto", "check", *files], capture_output=True)
    assert (run.stdout.count(b"is valid"), run.stderr) == (4, b"")
