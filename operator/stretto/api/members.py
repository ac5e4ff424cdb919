"""Which members a stage has, and what tells them apart."""

import builtins
import math
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    model_validator,
)

from stretto.api.base import Anything, Model, Name, OneOf, present, rules
from stretto.api.files import LOCAL_RULE, LocalPath, StorePath
from stretto.parameters import ranges

MAX_MEMBERS: Final = 1_000_000
MAX_PARAMETERS: Final = 1000
MAX_LISTED: Final = 100_000

_ROWS = OneOf("grid", "list", "table", optional=True)
_WEIGHING = OneOf("weights", "weightBy", optional=True)
_SOURCE = OneOf("configMap", "path", "local")
_LAW = OneOf("uniform", "logUniform", "normal", "logNormal", "triangular", "choice")
_NO_MEMBERS = "must have count, grid, list or table"
_WEIGHTS_HELP = "weights must have one entry for each member"
_ORDER_HELP = "min must be less than max"
_MODE_HELP = "mode must lie from min to max"
_POSITIVE_HELP = "logUniform.min must be more than 0"
_KEY_HELP = "key goes with configMap"


def _value(value: Any) -> Any:
    if not (isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e308)):
        raise ValueError("must be a number or a string. Put anything else in quotes")
    if isinstance(value, str) and "\0" in value:
        raise ValueError("must not hold a NUL character")
    return value


def _ranges(text: str) -> str:
    ranges.parse(text)
    return text


Value = Annotated[Anything, AfterValidator(_value)]
Values = Annotated[list[Value], Field(min_length=1)]
Ranges = Annotated[
    str,
    Field(max_length=65536, json_schema_extra={"pattern": ranges.PATTERN}),
    AfterValidator(_ranges),
]


def text(value: str | float) -> str:
    """A value as the member gets it. The API server keeps no trace of how a number was typed."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    return str(int(value) if value == int(value) and abs(value) < 2**63 else float(value))


class TableSource(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            _SOURCE.rule, LOCAL_RULE, ("!has(self.key) || has(self.configMap)", _KEY_HELP)
        )
    )

    config_map: Name | None = None
    """A ConfigMap that holds the table."""
    key: str | None = Field(default=None, min_length=1, max_length=253)
    """The table's key in the ConfigMap. It may be left out if there is only one."""
    path: StorePath | None = None
    """A file in the store, of up to 64 MiB."""
    local: LocalPath | None = None
    """A file beside the manifest. `stretto submit` uploads it, and puts a `path` here."""
    sheet: str | None = Field(default=None, min_length=1, max_length=253)
    """The sheet of an xlsx file, if not the first."""
    decimal: Literal["Point", "Comma"] | None = None
    """The decimal mark, for a table that leaves it in doubt, as with `1,234`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _SOURCE.check(self)
        if self.key and not self.config_map:
            raise ValueError(_KEY_HELP)
        return self


class Interval(Model):
    model_config = ConfigDict(json_schema_extra=rules(("self.min < self.max", _ORDER_HELP)))

    min: float
    """The lowest value."""
    max: float
    """The highest value."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min >= self.max:
            raise ValueError(_ORDER_HELP)
        return self


class Triangle(Interval):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("self.min < self.max", _ORDER_HELP),
            ("self.min <= self.mode && self.mode <= self.max", _MODE_HELP),
        )
    )

    mode: float
    """The most likely value."""

    @model_validator(mode="after")
    def _mode_within(self) -> Self:
        if not self.min <= self.mode <= self.max:
            raise ValueError(_MODE_HELP)
        return self


class Normal(Model):
    mean: float
    """The mean."""
    std: float = Field(gt=0)
    """The standard deviation."""


class LogNormal(Model):
    median: float = Field(gt=0)
    """The median of the values."""
    sigma: float = Field(gt=0, le=50)
    """The standard deviation of their natural logarithms."""


class Distribution(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            _LAW.rule, ("!has(self.logUniform) || self.logUniform.min > 0.0", _POSITIVE_HELP)
        )
    )

    uniform: Interval | None = None
    """Every value in an interval is as likely."""
    log_uniform: Interval | None = None
    """Every order of magnitude in an interval is as likely."""
    normal: Normal | None = None
    """A normal distribution."""
    log_normal: LogNormal | None = None
    """A log-normal distribution."""
    triangular: Triangle | None = None
    """A triangular distribution."""
    choice: Values | None = Field(default=None, max_length=1000)
    """One of these values, each as likely."""

    @model_validator(mode="after")
    def _one_law(self) -> Self:
        _LAW.check(self)
        if self.log_uniform and self.log_uniform.min <= 0:
            raise ValueError(_POSITIVE_HELP)
        return self


class Members(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            _ROWS.rule,
            _WEIGHING.rule,
            (f"{present('count', 'grid', 'list', 'table')} > 0", _NO_MEMBERS),
            (
                f"!has(self.weights) || !has(self.count) || {present('grid', 'list', 'table')} > 0 "
                "|| size(self.weights) == self.count",
                _WEIGHTS_HELP,
            ),
        )
    )

    count: int | None = Field(default=None, ge=1, le=MAX_MEMBERS)
    """How many members to run. Beside `grid`, `list` or `table`: how many for each row."""
    grid: dict[str, Values] | None = Field(default=None, min_length=1)
    """Each parameter's values; every combination is a row. Names sort alphabetically, and the last
    varies fastest."""
    list: builtins.list[dict[str, Value]] | None = Field(
        default=None, min_length=1, max_length=MAX_LISTED
    )
    """Rows, each with a value for the same parameters."""
    table: TableSource | None = None
    """Rows from a CSV, TSV or xlsx file. It is read once, when the stage starts."""
    sample: dict[str, Distribution] = Field(default={}, max_length=MAX_PARAMETERS)
    """Parameters that are drawn for each member."""
    sampling: Literal["Random", "LatinHypercube"] | None = None
    """`LatinHypercube` cuts each distribution into as many equally likely slices as there are
    members, and draws once from each. Absent: `Random`."""
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Each member's `STRETTO_SEED` and samples are derived from this and the member's index."""
    weights: builtins.list[Annotated[float, Field(gt=0)]] | None = Field(
        None, max_length=MAX_MEMBERS
    )
    """A rough guess of each member's relative work. Long members start first."""
    weight_by: str | None = Field(default=None, min_length=1, max_length=253)
    """A parameter whose values serve as `weights`."""
    only: Ranges | None = None
    """Run just these members, like `"3,17-20"`. They keep their indexes, seeds and samples."""
    required: Ranges | None = None
    """Members without which there is no quorum. They start first."""

    min: int | None = Field(default=None, ge=1, le=MAX_MEMBERS)
    """If the deadline and the budget do not allow for all members, as many run as they do allow
    for, drawn at random, and at least this many. Absent: all run."""

    @property
    def rows(self) -> int | None:
        """None for a table, which has to be read."""
        if self.grid is not None:
            return math.prod(map(len, self.grid.values()))
        return None if self.table else len(self.list or [{}])

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _ROWS.check(self)
        _WEIGHING.check(self)
        if not (self.grid or self.list or self.table):
            if self.count is None:
                raise ValueError(_NO_MEMBERS)
            if self.weights is not None and len(self.weights) != self.count:
                raise ValueError(f"{_WEIGHTS_HELP}: {self.count}, not {len(self.weights)}")
        return self
