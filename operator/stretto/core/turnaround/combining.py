"""A bound on a whole stage, from replaying it with times that are drawn from those measured.

Adding up each phase's bound would suppose that every member is unlucky in all of them at once.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stretto.core.planning.plan import Floats, Ints
from stretto.core.turnaround.phases import SAMPLED, Phases

_FUTURES = 1000
# A larger stage is scaled down to so many slots, and only its first and last members are replayed
# one by one: those between are spread evenly.
_MOST_SLOTS, _MOST_MEMBERS = 64, 512
_NEVER = 1e12


class Part(NamedTuple):
    """One pool's."""

    slots: int
    waits: Floats
    phases: Phases


def finishes(parts: Sequence[Part], weights: Floats, seed: int = 0) -> Floats:
    """Equally likely times from the stage's creation to its end; infinite if history cannot say."""
    random, futures = np.random.default_rng(seed), np.arange(_FUTURES)
    scale = min(_MOST_SLOTS / sum(part.slots for part in parts), 1.0)
    owners = np.repeat(np.arange(len(parts)), [math.ceil(p.slots * scale) for p in parts])
    count = math.ceil(len(weights) * len(owners) / sum(part.slots for part in parts))
    weights = np.sort(weights)[::-1][np.linspace(0, len(weights) - 1, count).astype(np.intp)]
    free_at = np.stack([_waits(part, random) for part in parts], axis=1)[:, owners]
    times = np.stack([_members(part.phases, random) for part in parts], axis=1)

    half = _MOST_MEMBERS // 2
    first, between, last = np.split(weights, [half, max(len(weights) - half, half)])
    end, left = np.zeros(_FUTURES), len(first) + len(last)
    for group in (first, last):
        if group is last and len(between):
            each = times.mean(axis=2) @ [1.0, float(between.mean()), 1.0]
            free_at = _spread(free_at, each[:, owners], len(between))
        for weight in group:
            slot = free_at.argmin(axis=1)
            # A slot's last member is the longest of all the slots that it stands for.
            draws = min(round(1 / scale), times.shape[2]) if left <= len(owners) else 1
            picked = random.integers(times.shape[2], size=(draws, _FUTURES))
            drawn = times[futures, owners[slot], picked] @ [1.0, weight, 1.0]
            free_at[futures, slot] += drawn.max(axis=0)
            left -= 1
            end = np.maximum(end, free_at[futures, slot])
    return np.where(end < _NEVER, end, math.inf)


def _waits(part: Part, random: np.random.Generator) -> Floats:
    """All of a pool's workers share their luck, and it may be worse than any that was seen."""
    known = np.append(part.waits, _NEVER)
    ranks: Ints = np.arange(_FUTURES) * len(known) // _FUTURES
    return known.take(random.permutation(ranks))


def _members(phases: Phases, random: np.random.Generator) -> Floats:
    """By future, the members that it draws from.

    Members of one run are more alike than those of two, so a future takes after one run. It gets
    a resample of that, because the run's own members are only a sample too.
    """
    rows, sizes = np.vstack(phases.runs), np.array([len(run) for run in phases.runs])
    run = random.choice(len(sizes), _FUTURES, p=sizes / sizes.sum())[:, None]
    chosen = (random.random((_FUTURES, SAMPLED)) * sizes[run]).astype(np.intp)
    drawn = rows[(np.cumsum(sizes) - sizes)[run] + chosen]
    # One in n + 1 is longer than all n that were seen, by as much as the longest tend to differ.
    top = np.log(heapq.nlargest(max(len(rows) // 8, 2), rows.sum(axis=1) + 1e-3))
    beyond = random.random(chosen.shape) < 1 / (len(rows) + 1)
    excess = np.exp(random.exponential(top.mean() - top[-1], beyond.sum()))
    drawn[beyond] = rows[rows.sum(axis=1).argmax()] * excess[:, None]
    return np.asarray(drawn)


def _spread(free_at: Floats, seconds: Floats, members: int) -> Floats:
    """When each slot is free once that many members have been poured over the earliest."""
    rates, order = 1 / np.maximum(seconds, 1e-3), free_at.argsort(axis=1)
    starts, rates = (np.take_along_axis(each, order, axis=1) for each in (free_at, rates))
    levels = (members + np.cumsum(starts * rates, axis=1)) / np.cumsum(rates, axis=1)
    return np.asarray(np.maximum(free_at, levels.min(axis=1, keepdims=True)))
