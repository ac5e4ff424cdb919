"""Attempts that are given a tuning candidate."""

import json

from stretto.dispatch.protocol import AttemptId, Ended, Input, Start


async def test_each_attempt_of_a_member_gets_its_own_candidate(rig):
    deck = rig.directory / "deck"
    deck.mkdir()
    (deck / "case").write_text("{{ ksp }}")
    seen = "{{ ksp }} $(cat case) $STRETTO_PARAM_KSP $STRETTO_CORES $OMP_NUM_THREADS"
    rig.define(
        f'echo "seen = {seen} $STRETTO_FRACTION" > "$STRETTO_SUMMARY"',
        inputs=(Input("mounted", "deck", render=("case",)),),
    )
    await rig.join(STRETTO_AGENT_INPUT_0=str(deck))
    for number, (ksp, cores) in enumerate([("cg", 2), ("gmres", 4)]):
        trial = AttemptId(0, number, benchmark=True)
        rig.send("w", Start(trial, options={"ksp": ksp}, cores=cores, fraction=0.25))
        summary = json.loads((await rig.take("w", Ended)).summary)
        assert summary == {"seen": f"{ksp} {ksp} {ksp} {cores} {cores} 0.25"}


async def test_the_record_keeps_the_choice_apart_from_the_parameters(rig):
    await rig.run(member=1)
    rig.send("w", Start(AttemptId(0, 0), {"skin": "2"}, options={"ksp": "cg"}, cores=2))
    await rig.take("w", Ended)
    assert rig.record()["parameters"] == {"skin": "2"}
    assert rig.record()["tuning"] == {"options": {"ksp": "cg"}, "cores": 2}
    assert "tuning" not in rig.record(member=1)
