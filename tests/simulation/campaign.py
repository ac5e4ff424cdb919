"""Many schedules, and what came of them."""

import traceback
from collections import Counter
from typing import NamedTuple

from tests.simulation.promises import BrokenPromiseError
from tests.simulation.scenario import Scenario
from tests.simulation.world import World


class Violation(NamedTuple):
    seed: int
    promise: str
    message: str
    traits: tuple

    def __str__(self):
        only = "".join(f" --only {trait}" for trait in self.traits)
        return f"{self.message}\n    Replay it: python -m tests.simulation --seed {self.seed}{only}"


def play(seed, counts, traits=()):
    """Returns the violation, if there is one. What happened is added to the counts."""
    scenario = Scenario(seed, traits)
    world = World(scenario)
    counts["workflows" if scenario.steps else "stages"] += 1
    counts["with the real planner"] += scenario.real_plans
    try:
        world.play()
    except BrokenPromiseError as error:
        return Violation(seed, error.promise, str(error), traits)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return Violation(seed, "no exception", f"no exception: {error!r} in {frame.name}", traits)
    finally:
        counts.update(world.counts)
    return None


def play_all(seeds, traits=()):
    counts = Counter()
    return [found for seed in seeds if (found := play(seed, counts, traits))], counts
