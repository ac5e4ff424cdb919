import pytest

from stretto.api import units


@pytest.mark.parametrize(
    ("text", "seconds"), [("1h30m", 5400), ("1.5d", 129600), ("1m5ms", 60.005)]
)
def test_a_duration_is_the_sum_of_its_parts(text, seconds):
    assert units.seconds(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "5", "-1s", "1 h", "1H", "1s\n"])
def test_what_is_not_a_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        units.seconds(text)


@pytest.mark.parametrize(("text", "size"), [(4, 4), ("500m", 0.5), ("2M", 2e6), ("2Mi", 2**21)])
def test_a_quantity_has_kubernetes_units(text, size):
    assert units.quantity(text) == size


def test_a_time_is_written_in_utc():
    assert units.rfc3339(units.timestamp("2027-01-05T13:00:00+01:00")) == "2027-01-05T12:00:00Z"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("0227-01-05T12:00:00Z", "0227-01-05T12:00:00Z"),
        ("9999-12-31T23:59:59-05:00", "9999-12-31T23:59:59Z"),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z"),
    ],
)
def test_any_time_that_can_be_typed_can_be_shown_in_a_status(typed, shown):
    assert units.rfc3339(units.timestamp(typed)) == shown


@pytest.mark.parametrize(
    ("length", "text"), [(0, "0s"), (2.34, "2.3s"), (59.7, "1m"), (3725, "1h2m"), (86460, "1d")]
)
def test_a_span_shows_its_two_largest_units(length, text):
    assert units.span(length) == text
