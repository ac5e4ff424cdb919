"""Admission rules and webhooks over the pods of one namespace, in force for a `with` block."""

import base64
import contextlib
import json

from tests.cluster.controller.serving import certificates
from tests.cluster.controller.test_authentication import idle_pod
from tests.cluster.kubectl import KubectlError, eventually


def denying(kubectl, operation, message):
    match = {"resourceRules": [_rule(operation)], "namespaceSelector": _own(kubectl)}
    policy = {
        "matchConstraints": match,
        "validations": [{"expression": "false", "message": message}],
    }
    binding = {"policyName": kubectl.namespace, "validationActions": ["Deny"]}
    rules = {"ValidatingAdmissionPolicy": {"spec": policy}}
    rules["ValidatingAdmissionPolicyBinding"] = {"spec": binding}
    return _in_force(kubectl, rules, operation, message)


def calling(kubectl, url, sign):
    """A mutating webhook. It is in force once `sign` is in what the API server answers."""
    authority = base64.b64encode(certificates(kubectl.cluster).authority.read_bytes()).decode()
    webhook = {
        "name": "mesh.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": url, "caBundle": authority},
        "rules": [_rule("CREATE")],
        "namespaceSelector": _own(kubectl),
    }
    rules = {"MutatingWebhookConfiguration": {"webhooks": [webhook]}}
    return _in_force(kubectl, rules, "CREATE", sign)


def _rule(operation):
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    return pods | {"operations": [operation]}


def _own(kubectl):
    return {"matchLabels": {"kubernetes.io/metadata.name": kubectl.namespace}}


@contextlib.contextmanager
def _in_force(kubectl, rules, operation, sign):
    def rehearse():
        try:
            if operation == "DELETE":
                return kubectl.run("delete", "pods", "--all", "--dry-run=server")
            pod = json.dumps(idle_pod({"name": "probe"}))
            return kubectl.run("create", "--dry-run=server", "-ojson", "-f-", input=pod)
        except KubectlError as error:
            return str(error)

    common = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "metadata": {"name": kubectl.namespace},
    }
    kubectl.apply(*(common | {"kind": kind} | rest for kind, rest in rules.items()))
    try:
        eventually(lambda: sign in rehearse(), "the rule to be in force")
        yield
    finally:
        kubectl.run("delete", ",".join(rules), kubectl.namespace)
