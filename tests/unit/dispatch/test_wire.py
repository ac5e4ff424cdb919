import contextlib
import json
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stretto.dispatch import protocol as p
from stretto.dispatch.wire import HEADER, MAX_FRAME, ProtocolError, decode, encode

ATTEMPT = p.AttemptId(3, 1, benchmark=True)
ENDED = p.Ended(ATTEMPT, "failed", 1.5, p.Failure("ExitCode", 2, "né\n"), '{"a":1}', ago=2.0)
WORK = p.Work(("a b", "ü"), "x/y", {"A": "007"}, mpi=p.Mpi(2, ("-v",)), benchmark_command=("b",))
MESSAGES = [
    p.Assign(p.Work(("true",), "team/flow/3f/cycle/2/forecast", cycle=2)),
    p.Assigned("team/flow/3f/cycle/2/forecast"),
    p.Fetch("tables/design.csv", 2**20),
    p.Piece("YQ==", last=True),
    p.Unreadable("there is no such file", final=True),
    p.Heartbeat(),
    p.Hello(1, "secret"),
    p.Welcome(WORK, "w-0"),
    p.Refused("no", retry=True),
    p.Inventory((p.Running(ATTEMPT, 0.5),), (ENDED,)),
    p.Start(ATTEMPT),
    p.Cancel(ATTEMPT),
    p.Grant(None),
    p.Publish((p.Winner(1, 0, "w-1"),)),
    p.Acknowledge((ATTEMPT,)),
    p.Release(),
    ENDED,
    p.Progress((p.Reading(ATTEMPT, 0.25),)),
    p.Published(4, "gone", "why"),
]


def test_every_message_survives_the_wire():
    assert {type(message) for message in MESSAGES} == set(typing.get_args(p.Message))
    assert [decode(encode(message)[HEADER:]) for message in MESSAGES] == MESSAGES


def test_unknown_fields_are_ignored():
    body = b'{"type":"Start","later":1,"attempt":{"member":1,"attempt":0,"cycle":4}}'
    assert decode(body) == p.Start(p.AttemptId(1, 0))


def test_a_token_is_never_printed():
    assert "secret" not in repr(p.Hello(1, "secret"))


def test_an_oversized_message_is_not_sent():
    with pytest.raises(ProtocolError, match="over the limit"):
        encode(p.Refused("x" * MAX_FRAME))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe\xfd",
        b"[]",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"type":"Dance"}',
        b'{"type":"Start"}',
        b'{"type":"Start","attempt":{"member":true,"attempt":0}}',
        b'{"type":"Start","attempt":{"member":-1,"attempt":0}}',
        b'{"type":"Grant","seconds":NaN}',
        b'{"type":"Grant","seconds":"5"}',
        b'{"type":"Published","member":1,"result":"maybe"}',
        b'{"type":"Ended","attempt":{"member":1,"attempt":0},"outcome":"failed","seconds":1}',
        b'{"type":"Publish","winners":[{"member":1,"attempt":0,"worker":"../w"}]}',
        b'{"type":"Welcome","worker":"w","work":{"command":["a"],"store_path":"a/../.."}}',
    ],
)
def test_a_bad_message_is_a_protocol_error(body):
    with pytest.raises(ProtocolError):
        decode(body)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@given(st.sampled_from([m for m in MESSAGES if m.__dataclass_fields__]), JSON, st.data())
def test_any_value_in_any_field_is_refused_or_can_be_sent_on(message, value, data):
    document = json.loads(encode(message)[HEADER:])
    document[data.draw(st.sampled_from(sorted(document)))] = value
    decoded = message
    with contextlib.suppress(ProtocolError):
        decoded = decode(json.dumps(document).encode())
    assert decode(encode(decoded)[HEADER:]) == decoded
