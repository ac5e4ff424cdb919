"""Only the pod that the operator made for a worker gets that worker's work.

Whatever else comes to the dispatch port is turned away, and a running stage does not notice.
"""

import asyncio
import base64
import contextlib
import json
import random
import ssl
import time

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from stretto.controller.mounts import AUDIENCE
from stretto.dispatch import complaints, tls, wire
from stretto.dispatch import protocol as p
from stretto.dispatch.connection import ClosedError
from stretto.local.certificates import Certificates
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

HOST = "127.0.0.1"
STRANGER = p.Refused("this pod is not a worker of any running stage")
# It keeps a pod, and so its token, valid after the operator has deleted it.
HELD = ["example.com/held"]


def authority(operator):
    return ssl.get_server_certificate((HOST, operator.dispatch_port))


@contextlib.asynccontextmanager
async def greeted(operator, token):
    connection = await tls.dial(HOST, operator.dispatch_port, authority(operator))
    try:
        connection.send(p.Hello(p.VERSION, token))
        yield connection
    finally:
        connection.abort("done")


def answer(operator, token):
    async def dial():
        async with greeted(operator, token) as connection:
            return await connection.receive()

    return asyncio.run(dial())


def token(kubectl, audience=AUDIENCE, pod=None):
    bound = ["--bound-object-kind=Pod", f"--bound-object-name={pod}"] if pod else []
    audiences = [f"--audience={audience}"] if audience else []
    return kubectl.run("create", "token", "default", *audiences, *bound).strip()


def redated(cluster, token, hours):
    """The token, signed again by the test's own cluster, which issues none for under 10 minutes."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    header, body, _ = token.split(".")
    issued = int(time.time() + hours * 3600)
    dates = {"iat": issued, "nbf": issued, "exp": issued + 600}
    claims = json.loads(base64.urlsafe_b64decode(body + "==")) | dates
    signed = f"{header}.{encode(json.dumps(claims).encode())}"
    pem = Certificates(cluster.state / "pki").token_key.read_bytes()
    key = serialization.load_pem_private_key(pem, None)
    halves = decode_dss_signature(key.sign(signed.encode(), ec.ECDSA(hashes.SHA256())))
    return f"{signed}.{encode(b''.join(half.to_bytes(32, 'big') for half in halves))}"


def idle_pod(metadata):
    """A pod that never gets a node, and passes the restricted level."""
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    spec = {
        "schedulingGates": [{"name": "held"}],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{"name": "c", "image": "c", "securityContext": confined}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def copy_of(worker, name):
    copied = {"labels": worker["labels"], "ownerReferences": worker["ownerReferences"]}
    return idle_pod({"name": name, "finalizers": HELD} | copied)


def hold(kubectl, pod, finalizers=HELD):
    change = json.dumps({"metadata": {"finalizers": finalizers}})
    kubectl.run("patch", "pod", pod, "--type=merge", "-p", change)


def first_worker(user, name):
    return eventually(lambda: user.pods(name), f"a worker of {name}")[0]["metadata"]


def other_stage(user, name, count=1, script="sleep 600", **template):
    """On a pool of its own, and out of the books that `user` keeps of starts."""
    pools = [user.pool(name, workers=1)]
    template = {"command": ["sh", "-c", script, name]} | template
    user.stage(count=count, name=name, template=template, pools=pools, outputs=[])


@pytest.fixture
def worker(user):
    """Of a stage that runs throughout the test, and must then complete as if nothing happened."""
    user.stage("gate", count=3, pools=[user.pool(workers=1)])
    user.running(1)
    metadata = first_worker(user, "stage")
    yield metadata
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(3))
    assert user.starts() == {0: 1, 1: 1, 2: 1}
    assert {each.worker for each in user.trace().attempts} == {
        metadata["labels"]["stretto.dev/worker"]
    }


def flood(operator):
    """Garbage before and inside TLS, and 400 idle connections. Returns once all are closed."""
    trusting = ssl.create_default_context(cadata=authority(operator))
    trusting.check_hostname = False
    garbage = random.Random(0).randbytes(100_000)
    hello = wire.encode(p.Hello(p.VERSION, "token"))
    bad = [garbage, b"GET / HTTP/1.1\r\n\r\n", b"\xff\xff\xff\xff", b"\0\0\0\4[[[["]
    visits = [(None, data) for data in (*bad, hello, *[b""] * 200)] + [
        (trusting, data)
        for data in (
            *(*bad, hello[:-1], wire.encode(p.Hello(p.VERSION, "t" * wire.MAX_HELLO))),
            *[b"", wire.encode(p.Heartbeat()) * 100] * 100,
        )
    ]

    async def visit(context, data):
        """What the operator said before it hung up."""
        reader, writer = await asyncio.open_connection(HOST, operator.dispatch_port, ssl=context)
        writer.write(data)
        try:
            return await reader.read()
        except OSError:
            return b""
        finally:
            writer.transport.abort()

    async def all_at_once():
        async with asyncio.timeout(30):
            return await asyncio.gather(*(visit(*each) for each in visits))

    return asyncio.run(all_at_once())


def test_a_workers_own_token_is_welcome_and_bad_tokens_garbage_and_idlers_are_not(
    worker, kubectl, operator, cluster
):
    kubectl.apply(idle_pod({"name": "stranger"}), copy_of(worker, "copy"))
    kubectl.wait("pod", "copy", lambda pod: pod["metadata"]["deletionTimestamp"])
    own = token(kubectl, pod=worker["name"])
    causes = {
        "": "empty",
        "nonsense": "not valid",
        redated(cluster, own, hours=-1): "expired",
        token(kubectl, audience=None, pod=worker["name"]): "not valid",
        token(kubectl, audience="other", pod=worker["name"]): "not valid",
        token(kubectl): "not bound to a pod",
        token(kubectl, pod="stranger"): "not a worker",
        token(kubectl, pod="copy"): "not a worker",
    }

    for text, cause in causes.items():
        refusal = answer(operator, text)
        assert isinstance(refusal, p.Refused)
        assert cause in refusal.reason
        assert refusal.retry == (cause == "expired")
    assert isinstance(answer(operator, own), p.Welcome)
    assert isinstance(answer(operator, redated(cluster, own, hours=0)), p.Welcome)
    log = operator.log.read_text()
    assert "Refused" in log
    assert not any(text[-40:] in log for text in [own, *causes] if text)
    hold(kubectl, "copy", None)

    (before,) = operator.samples("process_open_fds")
    assert not any(b"Welcome" in said for said in flood(operator))
    eventually(lambda: operator.samples("process_open_fds")[0] < before + 20, "sockets to close")
    assert operator.log.read_text().count("Dropped") <= complaints.LINES


def test_a_token_gets_only_its_own_stages_work_and_only_while_stage_and_pod_last(
    user, kubectl, operator, worker
):
    names = "finished", "deleted", "evicted", "retaken"
    for name in names:
        other_stage(user, name, script='until [ -e "$SCRATCH/$0" ]; do sleep 0.1; done')
    workers = {name: first_worker(user, name) for name in names}
    pods = {name: each["name"] for name, each in workers.items()}
    tokens = {name: token(kubectl, pod=pod) for name, pod in pods.items()}
    for name in names:
        user.running(1, name)
        work = answer(operator, tokens[name]).work
        assert work.command[-1] == name
        assert work.store_path == user.status(name=name)["storePath"]

    hold(kubectl, pods["finished"])
    hold(kubectl, pods["deleted"])
    (user.scratch / "finished").touch()
    kubectl.run("delete", "stage", "deleted")
    kubectl.run("delete", "pod", pods["evicted"], "--force")
    user.status("Complete", "finished")

    for name in ("finished", "deleted"):
        eventually(lambda name=name: answer(operator, tokens[name]) == STRANGER, "a refusal")
        hold(kubectl, pods[name], None)
    refusal = answer(operator, tokens["evicted"])
    assert isinstance(refusal, p.Refused) and not refusal.retry

    # A pod is made under a worker's name while no operator is looking.
    operator.kill()
    kubectl.run("delete", "pod", pods["retaken"], "--force")
    kubectl.apply(copy_of(workers["retaken"], pods["retaken"]))
    operator.start()
    assert answer(operator, token(kubectl, pod=pods["retaken"])) == STRANGER
    kubectl.wait("pod", pods["retaken"], lambda pod: pod["metadata"]["deletionTimestamp"])
    hold(kubectl, pods["retaken"], None)


def test_a_member_that_speaks_for_its_worker_spoils_no_pool_and_grows_no_ledger(
    user, kubectl, operator, worker
):
    # Its agent cannot start, so the test has the worker's place to itself.
    absent = {"envFrom": [{"configMapRef": {"name": "absent"}}]}
    other_stage(user, "hostile", count=3, podTemplate=absent)
    stolen = token(kubectl, pod=first_worker(user, "hostile")["name"])
    failure = p.Failure("ExitCode", 1, "\ud800" * 1_000_000)
    lies = [("succeeded", 1e308), ("failed", 0, failure), *[("lost", 0)] * 1000]

    async def speak():
        async with asyncio.timeout(60), greeted(operator, stolen) as connection:
            assert isinstance(await connection.receive(), p.Welcome)
            connection.send(p.Inventory())
            for lie in lies:
                while not isinstance(order := await connection.receive(), p.Start):
                    pass
                connection.send(p.Ended(order.attempt, *lie))

    with pytest.raises(ClosedError):
        asyncio.run(speak())

    assert "barred" in answer(operator, stolen).reason
    attempts = eventually(lambda: len(a := user.trace("hostile").attempts) > 20 and a)
    assert len(attempts) < 30
    assert max(each.end - each.start for each in attempts) < 86400
    assert "InternalError" not in operator.log.read_text()
