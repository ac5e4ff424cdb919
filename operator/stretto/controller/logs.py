"""The operator's log, as text or as one JSON object a line."""

import json
import logging
import threading
from datetime import UTC, datetime
from typing import Any, Final

# What a call may give as `extra`.
_FIELDS: Final = ("namespace", "stage", "workflow", "pool", "signal", "pod", "reason")
_KINDS: Final = {
    "EnsembleStage": "stage",
    "EnsembleWorkflow": "workflow",
    "WorkerPool": "pool",
    "Pod": "pod",
}

log = logging.getLogger(__name__)


def about(resource: dict[str, Any]) -> dict[str, str]:
    """A stage or a workflow."""
    metadata = resource["metadata"]
    return {"namespace": metadata["namespace"], _KINDS[resource["kind"]]: metadata["name"]}


def configure(*, as_json: bool) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("stretto").setLevel(logging.INFO)
    if as_json:
        for handler in logging.getLogger().handlers:
            handler.setFormatter(JsonFormatter())
        # These would go to stderr by themselves, between the objects.
        logging.captureWarnings(True)
        threading.excepthook = lambda crash: log.error("A thread died", exc_info=crash.exc_value)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: dict[str, Any] = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        # kopf's way of saying which object a line is about.
        if (about := getattr(record, "k8s_ref", None)) and about.get("kind") in _KINDS:
            line |= {"namespace": about.get("namespace"), _KINDS[about["kind"]]: about.get("name")}
        line |= {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps({name: each for name, each in line.items() if each}, default=str)
