"""The log of a process that has been told to write JSON."""

import json
import re
import subprocess
import sys

SCRIPT = """
import threading, warnings
import kopf
from stretto.controller import logs
from stretto.controller.announcer import Announcer

logs.configure(as_json=True)
stage = {"kind": "EnsembleStage", "metadata": {"namespace": "team", "name": "flood", "uid": "1"}}
Announcer(None).say(stage, "Late", 'two\\nlines, "100%" é\\udc80', warning=True)
body = kopf.Body({"kind": "WorkerPool", "metadata": {"name": "spot"}})
kopf.ObjectLogger(body=body, settings=kopf.OperatorSettings()).error("Handler failed")
warnings.warn("old")
thread = threading.Thread(target=lambda: 1 / 0)
thread.start()
thread.join()
"""


def stderr(*arguments):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    return run.returncode, run.stderr.splitlines()


def test_every_line_is_an_object_with_what_it_is_about():
    code, lines = stderr("-c", SCRIPT)
    assert code == 0, lines
    decision, kopfs, warning, crash = map(json.loads, lines)
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}Z", decision.pop("time"))
    assert decision == {
        "level": "warning",
        "logger": "stretto.controller.announcer",
        "message": 'team/flood Late: two\nlines, "100%" é\udc80',
        "namespace": "team",
        "stage": "flood",
        "reason": "Late",
    }
    assert (kopfs["logger"], kopfs["pool"], "namespace" in kopfs) == ("kopf.objects", "spot", False)
    assert "UserWarning: old" in warning["message"]
    assert crash["exception"].endswith("ZeroDivisionError: division by zero")


def test_text_has_the_time_the_level_and_the_message():
    script = "from stretto.controller import logs; logs.configure(as_json=False)"
    _, [line] = stderr("-c", f"{script}; logs.log.info('Ready', extra={{'pool': 'spot'}})")
    assert re.fullmatch(r"[-\d]{10} [:,\d]{12} INFO Ready", line)


def test_a_failed_start_is_an_object_too(tmp_path):
    flags = ["--log-format=json", "--signal-interval=soon", f"--kubeconfig={tmp_path / 'none'}"]
    code, [line] = stderr("-m", "stretto", "operator", *flags)
    assert code == 1 and json.loads(line)["message"].startswith("--signal-interval must be")
