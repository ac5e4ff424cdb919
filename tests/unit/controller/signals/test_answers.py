"""What each kind of answer from a real Prometheus becomes."""

import math
import time

import pytest


def samples(start, end, value=1.0):
    return [(second, value) for second in range(start, end + 1, 5)]


@pytest.fixture(scope="module")
def past():
    return {
        'speed{zone="a"}': samples(-4000, -300, 1.0) + samples(-295, 0, 0.5),
        'speed{zone="b"}': samples(-60, 0, 0.25),
        'speed{zone="dead"}': samples(-200, -100),
        'moved{pod="old"}': samples(-3000, -1500, 1.0),
        'moved{pod="new"}': samples(-1400, 0, 2.0),
        "lagging": samples(-600, -120),
        "ended": samples(-1800, -900),
    } | {f'many{{n="{n:0>200}"}}': [(0, 1)] for n in range(6000)}


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ('speed{zone="a"}', 0.5),
        ("min(speed)", 0.25),
        ("scalar(min(speed)) * 3", 0.75),
        ("2", 2),
        ("-1", -1),
        ("1/0", math.inf),
        ('speed{zone=~"a|&query=1 +é#"} # why not', 0.5),
    ],
)
async def test_a_scalar_or_one_series_is_a_number(reader, query, value):
    assert (await reader.read(query)).value == value


@pytest.mark.parametrize(
    ("query", "reason", "words"),
    [
        ("absent_metric", "NoSeries", "Check its metric names"),
        ("speed", "SeveralSeries", "3 series, not one; they differ in zone"),
        ("many", "TooLarge", "sum()"),
        ("speed[5m]", "WrongType", "avg_over_time()"),
        ('"0.5"', "WrongType", "quotes"),
        ("sum(speed", "BadQuery", "1:10: parse error: unclosed left parenthesis"),
        ("speed + on () speed", "QueryFailed", "many-to-many matching not allowed"),
        ("0/0", "NotANumber", "NaN"),
        ("min(speed) - 1", "Negative", "-0.75"),
        ("last_over_time(ended[1h])", "Stale", "old"),
    ],
)
async def test_anything_else_shows_on_the_pool_with_its_cause(reader, query, reason, words):
    event = await reader.read(query)
    [status] = reader.status(event.pool).signals
    assert (status.state, status.reason) == ("Declared", reason)
    assert words in status.message


@pytest.mark.parametrize(
    ("query", "age", "blur"),
    [
        ("lagging", 120, 0),
        ("2 * avg without (zone) (lagging)", 120, 0),
        ("avg(speed)", 0, 0),
        ("avg(speed) * avg(lagging)", 120, 0),
        ("avg_over_time(lagging[10m])", 120, 0),
        ("avg_over_time(ended[1h])", 900, 60),
        ("avg_over_time(sum(ended)[1h:1m])", 900, 60),
        ("avg(speed) / avg(speed offset 30m)", 0, 0),
        ("sum(ended) or avg(speed)", 0, 0),
    ],
)
async def test_the_age_is_that_of_the_samples(reader, prometheus, query, age, blur):
    before = time.time() - prometheus.now
    event = await reader.read(query)
    assert age + before - 0.01 <= event.age <= age + blur + time.time() - prometheus.now + 0.01


async def test_a_constant_has_no_age(reader):
    assert (await reader.read("vector(1)")).age == 0


async def test_the_first_reading_has_an_hour_of_history(reader, prometheus):
    event = await reader.read('speed{zone="a"}')
    times = [time for time, _ in event.history]
    assert times == pytest.approx([times[-1] - 15 * n for n in reversed(range(240))], abs=0.01)
    assert event.time - 30 < times[-1] < event.time - 14
    assert {value for time, value in event.history if time < prometheus.now - 300} == {1}
    assert {value for time, value in event.history if time > prometheus.now - 280} == {0.5}


async def test_history_follows_a_series_whose_labels_change(reader, prometheus):
    event = await reader.read("moved")
    values = [value for _, value in event.history]
    assert values == sorted(values) and set(values) == {1, 2}
    # While the old one is within Prometheus's five minutes, there are two.
    assert not [t for t, _ in event.history if -1380 < t - prometheus.now < -1220]
