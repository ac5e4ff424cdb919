"""What all of Stretto's resources share."""

import re
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from stretto.api import units

GROUP: Final = "stretto.dev"
VERSION: Final = "v1alpha1"
API_VERSION: Final = "stretto.dev/v1alpha1"
STAGE_LABEL: Final = f"{GROUP}/stage"
POOL_LABEL: Final = f"{GROUP}/pool"

_NAME: Final = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"


class Model(BaseModel):
    """Reads what the API server would accept, and writes what it expects."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        frozen=True,
        defer_build=True,
    )

    def manifest(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Metadata(Model):
    """The part of an object's metadata that Stretto reads."""

    model_config = ConfigDict(extra="ignore")

    name: str = Field(max_length=253, pattern=_NAME)
    namespace: str = "default"
    uid: str = ""
    generation: int = 1
    creation_timestamp: str | None = None


class Resource(Model):
    api_version: Literal["stretto.dev/v1alpha1"] = API_VERSION
    metadata: Metadata

    @property
    def created(self) -> float:
        """Seconds since the epoch; 0 for an object that no API server has seen."""
        stamp = self.metadata.creation_timestamp
        return units.timestamp(stamp) if stamp else 0.0


def rules(*pairs: tuple[str, str]) -> dict[str, Any]:
    """Schema extras with which the API server enforces CEL rules, given with their messages."""
    return {"x-kubernetes-validations": [{"rule": r, "message": m} for r, m in pairs]}


def fixed(*fields: str) -> list[tuple[str, str]]:
    """The rules that keep these fields from changing."""
    return [
        (
            f"has(self.{f}) == has(oldSelf.{f}) && (!has(self.{f}) || self.{f} == oldSelf.{f})",
            f"{f} defines the members' results, so it cannot change. Create a new stage.",
        )
        for f in fields
    ]


def present(*fields: str) -> str:
    """How many of these are there, in CEL, which without `dyn` cannot name a field of Anything."""
    return " + ".join(f"(has(dyn(self).{field}) ? 1 : 0)" for field in fields)


class OneOf:
    """That a model has one of some fields and no more, as a rule for the API server and for us."""

    def __init__(self, *fields: str, optional: bool = False) -> None:
        self._fields, self._least = fields, 0 if optional else 1
        self._help = f"must have {'at most' if optional else 'exactly'} one of {', '.join(fields)}"
        self.rule = f"{present(*fields)} {'<=' if optional else '=='} 1", self._help

    def check(self, model: Model) -> None:
        there = {to_camel(name) for name, value in model if value is not None}
        given = [field for field in self._fields if field in there]
        if not self._least <= len(given) <= 1:
            raise ValueError(self._help + (f", not {' and '.join(given)}" if given else ""))


def matching(pattern: str, help_text: str, *, longest: int, holds: bool = True) -> Any:
    """Annotations for a string that must match a pattern, or must not, and says so in words."""

    def check(text: str) -> str:
        if bool(re.search(pattern, text)) != holds:
            raise ValueError(help_text)
        return text

    rule = f"{'' if holds else '!'}self.matches(r'{pattern}')"
    extra = rules((rule, help_text))
    return Field(min_length=1, max_length=longest, json_schema_extra=extra), AfterValidator(check)


def _devices(counts: dict[str, int]) -> dict[str, int]:
    if not all("/" in name for name in counts):
        raise ValueError(_DEVICES_HELP)
    return counts


def _duration(value: object) -> object:
    units.seconds(str(value))
    return value


def _positive_duration(value: object) -> object:
    if units.seconds(str(value)) == 0:
        raise ValueError("must be longer than zero")
    return value


def _quantity(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise ValueError("must be a whole number, or a string like 500m or 32Gi")
    if units.quantity(value) == 0:
        raise ValueError("must be more than zero")
    return value


_DEVICES_HELP = "must name extended resources, like nvidia.com/gpu"
_DURATION = {"type": "string", "maxLength": 40, "pattern": f"^{units.DURATION}$"}
_NOT_ZERO = rules(("self.matches('[1-9]')", "must be longer than zero"))

Duration = Annotated[str, BeforeValidator(_duration), WithJsonSchema(_DURATION)]
PositiveDuration = Annotated[
    str, BeforeValidator(_positive_duration), WithJsonSchema(_DURATION | _NOT_ZERO)
]
Quantity = Annotated[
    int | str,
    BeforeValidator(_quantity),
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "pattern": f"^{units.QUANTITY}$",
            "maxLength": 40,
            **rules(
                ("type(self) == int ? self > 0 : self.matches('[1-9]')", "must be more than zero")
            ),
        }
    ),
]
Devices = Annotated[
    dict[str, Annotated[int, Field(ge=1)]],
    Field(max_length=16, json_schema_extra=rules(("self.all(k, k.contains('/'))", _DEVICES_HELP))),
    AfterValidator(_devices),
]
Name = Annotated[str, Field(max_length=253, pattern=_NAME)]
"""The name of an object."""
Anything = Annotated[Any, WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True})]
"""A value that the API server keeps without looking into it. A whole mapping must not be kept so:
CEL would take one with a renamed key for unchanged."""
Verbatim = dict[str, Anything]
Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


class Condition(Model):
    """One aspect of an object's state."""

    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """The cause, as one word for programs."""
    message: str = ""
    """The cause and the way out, for people."""
    last_transition_time: Time
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation of the spec that it describes."""
