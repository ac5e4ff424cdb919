"""What servers answer when they are full or busy."""

import pytest

from stretto.store.interface import Origin, StoreError


@pytest.fixture
def backend(bucket):
    return bucket


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (429, "TooManyRequests", "throttling"),
        (507, "XMinioStorageFull", "the store is full"),
        (403, "QuotaExceeded", "the store is full"),
    ],
)
def test_the_cause_is_named_and_nothing_can_be_published(bucket, stage, status, code, words):
    bucket.connect().open()
    bucket.refusal = status, code
    with pytest.raises(StoreError, match=words):
        stage(origin := Origin(0, 0, "w"), {"a": b"1"})
    bucket.restore()
    assert not bucket.connect().publish(origin)
    assert bucket.under("members") == bucket.under("staged") == {}
