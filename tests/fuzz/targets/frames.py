"""A frame is refused with a short ProtocolError, or is a message that survives the wire."""

from stretto.dispatch.wire import HEADER, ProtocolError, decode, encode
from tests.unit.dispatch.test_wire import MESSAGES

WORDS = ["null", "true", "NaN", "Infinity", "1e999", "-", "[]", "{}", '""', "\\ud800", "9" * 20]


def seeds():
    return [encode(message)[HEADER:] for message in MESSAGES]


def check(data):
    try:
        message = decode(data)
    except ProtocolError as error:
        assert len(str(error)) < 300
        return
    frame = encode(message)
    assert int.from_bytes(frame[:HEADER], "big") == len(frame) - HEADER
    assert decode(frame[HEADER:]) == message
