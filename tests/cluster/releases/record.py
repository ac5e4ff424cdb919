"""Records what a commit stores in mid-run, as a fixture that every later one must resume.

python -m tests.cluster.releases.record COMMIT
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from stretto.local import s3
from stretto.store.location import Bucket, Volume
from tests.cluster.kubectl import Kubectl, eventually
from tests.cluster.releases import backup, checkout, scene

HERE = Path(__file__).parent
_FACTS = (
    "import importlib.util as u; from stretto.core.ledger import FORMAT; print(FORMAT, *("
    "int(bool(u.find_spec(f'stretto.{name}'))) for name in ('api.workflow', 'store.checkpoints')))"
)


def record(bench, server, commit):
    release = bench.checkout(commit)

    def ask(code):
        return subprocess.check_output([sys.executable, "-c", release.script(code)])

    number, workflows, checkpoints = map(int, ask(_FACTS).split())
    target = HERE / "recorded" / f"format-{number}.json"
    if target.exists():
        sys.exit(f"{target} is there already, and stands for what users have. It is not replaced.")
    bench.use_agent(release)
    bench.use_operator(release)
    kubectl, bucket = Kubectl(bench.cluster, target.stem), server.new_bucket()
    scene.prepare(kubectl, "before", server.keys)
    scene.start(kubectl, bench.directory, bucket, server.endpoint, workflows)
    stores = {
        "volume": Volume(bench.cluster.volume(kubectl.namespace, "results")).files(),
        "bucket": Bucket(bucket, server.endpoint, keys=server.keys).files(),
    }

    def count(part, end):
        paths = (path for store in stores.values() for path, _ in store.list(""))
        return sum(part in path and path.endswith(end) for path in paths)

    if workflows:
        eventually(lambda: count("/cycle/1/spread/members/", "/out") == 2, "the second cycle")
        eventually(lambda: len(kubectl.list("stages")) == 3 + 4, "its steps to be shown")
    if checkpoints:
        eventually(lambda: count("/checkpoints/", "_manifest.json") == 4 + workflows, "checkpoints")
    bench.operator.stop()
    messages = json.loads(ask((HERE / "messages.py").read_text()))
    recorded = backup.dump(kubectl, stores) | {"messages": messages}
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps(recorded, indent=1) + "\n")
    print(f"Wrote {target}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with checkout.bench() as bench:
        server = s3.S3Server(s3.install(), bench.directory / "s3")
        with server.running():
            record(bench, server, commit)


if __name__ == "__main__":
    main()
