import math
import random

import pytest

from stretto.core.signals.forecasting import Contest
from stretto.core.signals.track import Track

HALF = math.log(0.5)


def noise(sigma, count=100, seed=0):
    draw = random.Random(seed)
    return [draw.gauss(0, sigma) for _ in range(count)]


def after(values):
    contest = Contest(values[0])
    for value in values[1:]:
        contest.add(value)
    return contest


@pytest.mark.parametrize(("sigma", "readings"), [(0, 1), (0.03, 1), (0.12, 2)])
def test_a_step_after_a_long_quiet_history_is_followed_at_once(sigma, readings):
    assert after([*noise(sigma), *[HALF] * readings]).forecast == pytest.approx(HALF)


def test_noise_is_smoothed_and_shows_as_error():
    values = noise(0.2, 200)
    contest, forecasts = after(values[:60]), []
    for value in values[60:]:
        contest.add(value)
        forecasts.append(contest.forecast)
    assert math.sqrt(sum(f * f for f in forecasts) / len(forecasts)) < 0.07
    assert contest.error == pytest.approx(0.2, rel=0.25)


def test_the_last_value_wins_on_a_steady_climb():
    assert after([0.01 * step for step in range(80)]).best == "last value"


def test_only_the_first_of_many_spikes_is_followed():
    spiky = [value - (index % 15 == 14) for index, value in enumerate(noise(0.02, 150))]
    assert after(spiky[:15]).forecast < -0.9
    assert all(abs(after(spiky[:end]).forecast) < 0.15 for end in (16, 30, 90, 150))


def test_a_track_stays_small_and_keeps_its_long_means():
    track = Track(0, 1)
    for time in range(1, 5000):
        track.add(time, 1 + time % 2)
    assert len(track._times) <= 512
    assert track.mean(0, 5000) == pytest.approx(1.5)
    assert track.mean(4997.5, 4999) == pytest.approx(2 / 1.5)
