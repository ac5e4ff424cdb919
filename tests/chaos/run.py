"""One run: a cluster, the observers, the work and the faults, and then the calm."""

import contextlib
import json
import math
import os
import re
import time
from random import Random

import yaml

from stretto.local import s3
from stretto.local.certificates import Certificates
from stretto.local.cluster import down, up
from tests.chaos import workload
from tests.chaos.api import STRETTO, Api, Away
from tests.chaos.checker import processes
from tests.chaos.checker.bucket import Bucket
from tests.chaos.checker.pods import Pods
from tests.chaos.checker.prices import watch_prices
from tests.chaos.checker.volume import Volume
from tests.chaos.nemesis import Nemesis
from tests.chaos.operators import Operators
from tests.chaos.user import User
from tests.exporter import Exporter

_PODS_GO_SECONDS = 45
_TRACEBACK = re.compile(r"^Traceback.*\n((?: .*\n)*)(.*)", re.MULTILINE)


def run(directory, chart, programs, options, record):
    lab = directory / "cluster"
    with contextlib.ExitStack() as cleanup:
        cluster = up(
            lab,
            operator=False,
            s3=True,
            prometheus=True,
            extra_path=[programs],
            tied_to=os.getpid(),
        )
        cleanup.callback(down, lab)
        _Run(cluster, chart, options, record, cleanup).go()
    for command in processes.inside(lab):
        record.note("left", what="process", name=command)
    for log in lab.glob("logs/operator-*.log"):
        for frames, last in _TRACEBACK.findall(log.read_text()):
            if "/operator/stretto/" in frames:
                record.note("traceback", log=log.name, last=last)
    record.note("end")


class _Run:
    def __init__(self, cluster, chart, options, record, cleanup):
        self._cluster, self._options, self._record = cluster, options, record
        server = yaml.safe_load(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        api = self._api = Api(server, Certificates(cluster.state / "pki").client_context())
        self._pods = Pods(api, record)
        self._processes = processes.Processes(cluster.state / "pods", record)
        self._volume = Volume(cluster.volume("default", "results"), record)
        store = s3.S3Server(s3.install(), cluster.s3)
        self._bucket = Bucket(store.endpoint, s3.BUCKET, store.keys, record)
        prometheus = watch_prices(cluster.prometheus_url(), workload.POOLS, record)

        exporter = cleanup.enter_context(Exporter(workload.market(Random(options.seed))).running())
        targets = cluster.prometheus / "targets.yaml"
        targets.write_text(json.dumps([{"targets": [exporter.address]}]))
        self._operators = Operators(cluster, chart, api, self._pods, prometheus, record)
        cleanup.callback(self._operators.close)
        cleanup.callback(record.over.set)
        # The operators are scraped too, so their metrics are worked out in every state.
        scraped = [f"127.0.0.1:{each.metrics_port}" for each in self._operators.replicas.values()]
        targets.write_text(json.dumps([{"targets": [exporter.address, *scraped]}]))

        for name, spec in workload.POOLS.items():
            pool = {"apiVersion": "stretto.dev/v1alpha1", "kind": "WorkerPool", "spec": spec}
            api.ask("POST", f"{STRETTO}/workerpools", pool | {"metadata": {"name": name}}, 30)
            record.note("pool", name=name, spec=spec)
        bucket = {"url": f"s3://{s3.BUCKET}", "endpoint": self._bucket.endpoint}
        stores = {"volume": {"claimName": "results"}}, {"s3": bucket | {"secretName": s3.SECRET}}
        attempts = cluster.directory.parent / "attempts"
        attempts.touch()
        self._user = User(api, stores, exporter, attempts, Random(f"work {options.seed}"), record)

    def go(self):
        options, record, user = self._options, self._record, self._user
        if not _wait(self._operators.leader, 120):
            raise SystemExit(f"No operator leads. See {self._cluster.log('operator-first')}.")
        record.start(user.run, options.size or min(math.ceil(options.minutes / 5), 3))
        supervisor = int(self._cluster.lock.read_text())
        nemesis = Nemesis(
            supervisor, self._api, self._operators, self._pods, self._processes, record
        )
        print(f"Faults for {options.minutes:g} minutes.", flush=True)
        nemesis.run(Random(f"faults {options.seed}"), 60 * options.minutes, options.spacing)
        user.submitting = False
        print(f"Waiting for {', '.join(sorted(user.live))}.", flush=True)
        _wait(lambda: not user.live, options.patience)
        _wait(lambda: not (self._pods.workers() or self._processes.pod_of), _PODS_GO_SECONDS)
        for pod in self._pods.workers():
            record.note("left", what="pod", name=pod["metadata"]["name"])
        for command in processes.inside(self._cluster.state / "pods"):
            record.note("left", what="process", name=command)
        if not _wait(self._audit, 60):
            record.note("blind", cause="The API server or the S3 server did not come back.")
        user.note_attempts()
        self._keep_objects()

    def _audit(self):
        with contextlib.suppress(Away):
            self._user.audit()
            self._volume.audit()
            return self._bucket.audit()
        return False

    def _keep_objects(self):
        """For whoever looks into a failure."""
        paths = [f"{STRETTO}/{k}" for k in ("ensemblestages", "ensembleworkflows", "ledgers")]
        for path in [*paths, "/api/v1/pods", "/api/v1/events"]:
            with contextlib.suppress(Away):
                listing = json.dumps(self._api.ask("GET", path, timeout=30))
                self._cluster.log(path.rpartition("/")[2]).with_suffix(".json").write_text(listing)


def _wait(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return holds
