"""Messages as bytes: four bytes of length, then a JSON object whose `type` names the message."""

import dataclasses
import json
import math
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Final, Literal

from stretto.dispatch.protocol import Message

MAX_FRAME: Final = 8 * 2**20
MAX_HELLO: Final = 64 * 2**10
HEADER: Final = 4

_TYPES: Final[dict[str, Any]] = {kind.__name__: kind for kind in typing.get_args(Message)}

_Parser = Callable[[Any], Any]


class ProtocolError(Exception):
    """The peer does not speak this protocol, and the connection is of no more use."""


def encode(message: object) -> bytes:
    body = _ENCODER.encode({"type": type(message).__name__} | _fields(message)).encode()
    if len(body) > MAX_FRAME:
        raise ProtocolError(f"a frame of {len(body)} bytes is over the limit of {MAX_FRAME}")
    return len(body).to_bytes(HEADER, "big") + body


def decode(body: bytes | bytearray) -> Message:
    """Check a frame's body against the message's types. Unknown fields are ignored."""
    return typing.cast(Message, decode_as(_TYPES, body))


def decode_as(kinds: Mapping[str, Any], body: bytes | bytearray) -> object:
    try:
        document = _expect(json.loads(body), dict)
        name = _expect(document.get("type"), str)
        if name not in kinds:
            raise ValueError("unknown type")
        message: object = _parser(kinds[name])(document)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ProtocolError(f"bad message: {str(error)[:200]}") from None
    return message


def _fields(value: Any) -> dict[str, Any]:
    """Those that are empty, and are so by default, are left out."""
    return {
        name: held
        for name, default in _defaults(type(value))  # type: ignore[arg-type]
        if (held := getattr(value, name)) or held != default
    }


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [
        (each.name, {} if each.default_factory is dict else each.default)
        for each in dataclasses.fields(kind)
    ]


_ENCODER: Final = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_fields)


def _expect(value: Any, kind: type) -> Any:
    # Not isinstance: that would take true for a number.
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _number(value: Any) -> float:
    number: float = float(value) if type(value) is int else _expect(value, float)
    if not math.isfinite(number):
        raise ValueError("expected a finite number")
    return number


def _integer(value: Any) -> Any:
    if not -(2**63) <= _expect(value, int) < 2**63:
        raise ValueError("expected an integer of 64 bits")
    return value


def _one_of(value: Any, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise ValueError(f"expected one of {', '.join(choices)}")
    return value


@cache
def _parser(kind: Any) -> _Parser:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        known = {name: _parser(hint) for name, hint in typing.get_type_hints(kind).items()}

        def build(value: Any) -> Any:
            given = _expect(value, dict).items()
            return kind(**{name: known[name](each) for name, each in given if name in known})

        return build
    if origin is types.UnionType:
        present = _parser(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item = _parser(arguments[0])
        return lambda value: tuple(map(item, _expect(value, list)))
    if origin is dict:
        entry = _parser(arguments[1])
        return lambda value: {key: entry(each) for key, each in _expect(value, dict).items()}
    if origin is Literal:
        return lambda value: _one_of(value, arguments)
    if kind is float:
        return _number
    if kind is int:
        return _integer
    return lambda value: _expect(value, kind)
