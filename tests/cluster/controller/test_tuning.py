"""Real trials choose a candidate, members run with it, and a later stage reuses it."""

import json

from tests.cluster.controller.user import indexes

SCRIPT = """
case {{ mode }} in
    broken) echo does not converge >&2; exit 3 ;;
    sloppy) oil=105 ;;
    *) oil=100 ;;
esac
echo "{\\"oil\\": $oil}" > "$STRETTO_SUMMARY"
[ $STRETTO_PARAM_MODE != slow ] || sleep 2
"""
TUNING = {"options": {"mode": ["slow", "sloppy", "broken", "quick"]}, "cores": [1]}


def test_members_run_with_the_fastest_candidate_that_is_right(user, kubectl):
    pool = user.pool(workers=1, cpu=2)
    user.stage(SCRIPT, count=40, tuning=TUNING)
    status = user.status("Complete")

    assert user.outputs(status) == indexes(range(40))
    rows = {row["options"]["mode"]: row for row in status["tuning"][0]["candidates"]}
    verdicts = {"quick": "Chosen", "slow": "Sound", "sloppy": "Differs", "broken": "Failed"}
    assert {mode: row["verdict"] for mode, row in rows.items()} == verdicts
    assert "does not converge" in rows["broken"]["message"]
    volume = kubectl.cluster.volume(kubectl.namespace, "results")
    [record] = (volume / status["storePath"] / "attempts/39").glob("0-*.json")
    assert json.loads(record.read_text())["tuning"] == {"options": {"mode": "quick"}, "cores": 1}

    kubectl.wait("pool", pool, lambda pool: pool["status"].get("tunings"))
    user.stage(SCRIPT, count=2, name="later", tuning=TUNING | {"reuse": "stage"})
    user.status("Complete", "later")
    assert [each.choice.options for each in user.trace("later").attempts] == [
        (("mode", "quick"),)
    ] * 2
