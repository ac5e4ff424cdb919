"""Operators that serve the same namespace."""

import pytest

from stretto.core import events
from stretto.core.operators import peers
from tests.unit.core.operators.site import POOL, Site

SILENCE = int(peers.SILENCE) + 1


@pytest.mark.parametrize(
    ("first", "second"), [(["x", "y"], ["y", "z"]), (["*"], ["y"]), (["y"], ["*"])]
)
def test_the_later_is_refused_before_it_begins_and_the_earlier_goes_on(first, second):
    site = Site()
    earlier = site.start("b", *first)
    site.wait(60)
    later = site.start("a", *second, loaded=False)
    assert later.doubt

    site.wait()
    assert "The operator b already serves the namespace y" in later.refusal
    assert earlier.refusal is None
    assert site.condition().reason == "NamespacesOverlap"

    site.kill("a")
    site.wait(SILENCE)
    assert not site.status.conditions
    assert site.wait(60) == 0


def test_of_two_that_began_before_there_was_a_pool_exactly_one_stops():
    site = Site()
    both = [site.start(name, "x") for name in "ab"]
    site.wait()
    assert sorted(bool(each.refusal) for each in both) == [False, True]


def test_of_two_that_serve_all_the_later_stops_at_the_first_worker_and_cannot_begin_again():
    site = Site()
    earlier = site.start("b", "*")
    site.wait(5)
    later = site.start("a", "*")
    later.want(1)
    site.wait(4)
    assert "The operator b already serves everything" in later.refusal
    assert earlier.refusal is None

    site.kill("a")
    site.wait(10 * SILENCE)
    again = site.start("a", "*", loaded=False)
    assert again.doubt
    site.wait()
    assert again.refusal and not earlier.refusal


def test_of_two_that_serve_all_under_one_name_exactly_one_stops():
    site = Site()
    first, second = site.start("a", "*"), site.start("a", "*")
    first.want(1)
    first.turn()
    second.turn()
    first.look()
    assert "Another operator runs as a" in first.refusal
    assert second.refusal is None


def test_so_it_does_if_both_make_each_write_at_the_same_moment():
    site = Site()
    both = [site.start("a", "*")]
    site.wait()
    both.append(site.start("a", "*"))
    for each in both:
        each.want(2)
    for _ in range(3):
        writes = [(each, write) for each in both if not each.refusal and (write := each.prepare())]
        for _, write in writes:
            site.write(*write)
        for each in both:
            each.look()
        for each, _ in writes[1:]:
            each.tell(events.StatusRefused, POOL)
    assert sorted(bool(each.refusal) for each in both) == [False, True]


def test_an_edit_that_overtakes_a_write_is_no_sign_of_a_rival():
    site = Site()
    alone = site.start("a", "*")
    alone.want(2)
    alone.prepare()
    site.version += 1
    alone.look()
    alone.tell(events.StatusRefused, POOL)
    site.wait()
    assert (site.status.workers, site.status.operators) == (2, None)


def test_one_that_restarts_keeps_its_seniority():
    site = Site()
    site.start("b", "x")
    site.wait(5)
    later = site.start("a", "x", loaded=False)
    again = site.start("b", "x", loaded=False)
    assert again.doubt is None
    site.wait()
    assert later.refusal and not again.refusal


@pytest.mark.parametrize(("end", "seconds"), [("kill", SILENCE), ("stop", 4)])
def test_the_namespaces_of_one_that_has_ended_pass_to_its_successor(end, seconds):
    site = Site()
    site.start("old", "x").want(2)
    getattr(site, end)("old")
    new = site.start("new", "*", loaded=False)
    assert new.doubt

    site.wait(seconds)
    assert (new.doubt, new.refusal) == (None, None)
    new.tell(events.OperatorLoaded)
    site.wait()
    assert site.status.operators is None


def test_a_dead_one_keeps_its_room_for_the_namespaces_that_nobody_took():
    site = Site()
    site.start("old", "x", "y").want(2)
    site.stop("old")
    site.start("new", "x")
    site.wait(5)
    old = site.status.operators["old"]
    assert (old.namespaces, old.reserved) == (["y"], 2)


def test_of_two_processes_with_one_name_the_older_stops_and_has_no_room():
    site = Site()
    older, newer = site.start("a"), site.start("a")
    older.look()
    assert "Another operator runs as a" in older.refusal
    assert (older.pool.vacancies, newer.pool.vacancies, newer.refusal) == (0, 4, None)
