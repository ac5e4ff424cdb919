"""Which members can take part. Each is looked at whole before any of its numbers is used."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from assimilate import files
from assimilate.analysis import Array
from assimilate.errors import BadInputError, BadMemberError
from assimilate.keys import Time
from assimilate.observations import Observations
from assimilate.options import Run
from assimilate.scales import LARGEST


@dataclass(frozen=True)
class Member:
    directory: Path
    shapes: dict[str, tuple[int, ...]]
    single: frozenset[str]
    """The fields that it has in single precision."""
    parameters: dict[str, Any]
    responses: Array
    """One for each observation, and NaN where it gives none."""
    names: frozenset[str]
    times: frozenset[Time]
    """Those of all its responses, observed or not."""

    @property
    def index(self) -> int:
        return int(self.directory.name)


def directories(ensemble: Path) -> list[Path]:
    try:
        found = [each for each in ensemble.iterdir() if re.fullmatch("[0-9]+", each.name)]
    except OSError as error:
        raise BadInputError(
            f"cannot read {ensemble}: {error.strerror}. Name the members' directory with "
            "--ensemble."
        ) from None
    if not found:
        raise BadInputError(
            f"{ensemble} has no members. Give each a directory named by its index, such as "
            f"{ensemble / '0'}."
        )
    for index, count in Counter(int(each.name) for each in found).items():
        if count > 1:
            raise BadInputError(f"{ensemble} has {count} directories for member {index}. Keep one.")
    return sorted(found, key=lambda each: int(each.name))


def inspect(directory: Path, run: Run, observations: Observations) -> Member:
    """Raise BadMemberError for whatever is wrong with this member on its own."""
    fields = files.read_fields(directory, run.fields)
    for name in run.fields:
        run.scale(name).check(fields[name].astype(float, copy=False), f'its field "{name}"')

    parameters = files.read_parameters(directory) if run.parameters else {}
    for name in run.parameters:
        if name not in parameters:
            raise BadMemberError(f'its {files.PARAMETERS} has no "{name}"')
        try:
            parameters[name] = files.to_number(parameters[name])
        except ValueError as error:
            raise BadMemberError(f'its parameter "{name}": {error}') from None
        run.scale(name).check(np.array(parameters[name]), f'its parameter "{name}"')

    responses = files.read_responses(directory)
    for key, value in zip(observations.keys, observations.values, strict=True):
        if not abs(responses.get(key, 0)) < LARGEST and not math.isnan(value):
            raise BadMemberError(f"its response {key} is {responses[key]:g}")
    return Member(
        directory,
        shapes={name: fields[name].shape for name in run.fields},
        single=frozenset(name for name in run.fields if fields[name].dtype == np.float32),
        parameters=parameters,
        responses=np.array([responses.get(key, math.nan) for key in observations.keys]),
        names=frozenset(key.name for key in responses),
        times=frozenset(key.time for key in responses if key.time is not None),
    )


def misshapen(members: list[Member]) -> dict[int, str]:
    """Why to drop those whose fields have another shape than most members'."""
    reasons = {}
    for name in members[0].shapes if members else ():
        [(usual, _)] = Counter(member.shapes[name] for member in members).most_common(1)
        for member in members:
            if (shape := member.shapes[name]) != usual:
                reasons[member.index] = f'its field "{name}" has the shape {shape}, not {usual}'
    return reasons


def incomplete(members: list[Member], observations: Observations) -> dict[int, str]:
    """Why to drop those that lack a response which others give, as a run cut short does."""
    lacking = np.isnan([member.responses for member in members])
    lacking = lacking.reshape(len(members), len(observations.keys))
    lacking &= ~lacking.all(axis=0) & ~np.isnan(observations.values)
    return {
        member.index: f"it lacks the response {observations.keys[row.argmax()]}, which others have"
        for member, row in zip(members, lacking, strict=True)
        if row.any()
    }
