import numpy as np

from stretto.core.members import Members, State
from stretto.core.planning.plan import Order


def drain(members):
    started = []
    while (member := members.first_waiting()) is not None:
        members.set(member, State.RUNNING)
        started.append(member)
    return started


def test_members_start_in_the_order_of_their_index():
    assert drain(Members(3, None)) == [0, 1, 2]


def test_heavy_members_start_first():
    assert drain(Members(3, [1, 5, 2])) == [1, 2, 0]


def test_a_member_that_is_put_back_takes_its_old_place():
    members = Members(4, None)
    for member in (0, 1, 2):
        members.set(member, State.RUNNING)
    assert members.first_waiting() == 3
    members.set(1, State.WAITING)
    assert drain(members) == [1, 3]


def test_a_new_order_queues_only_those_that_wait():
    members = Members(4, None)
    members.set(2, State.SUCCEEDED)
    members.reorder(Order.by_weight(np.array([1.0, 2, 3, 4])))
    assert drain(members) == [3, 1, 0]
    assert [members.count(state) for state in State] == [0, 3, 0, 1, 0, 0, 0, 0, 0]


def test_the_longest_member_within_both_limits_is_found():
    members = Members(3, None)
    members.reorder(Order(np.arange(3), mean := np.array([4.0, 2, 1]), np.array([5.0, 9, 2]), mean))
    assert members.longest_within(3, 10) == 1
    assert members.longest_within(3, 5) == 2
    assert members.longest_within(0.5, 10) is None


def test_a_member_that_fits_is_found_at_the_far_end_of_a_long_queue():
    members = Members(10_000, [2.0] * 9998 + [1.0, 1.0])
    members.set(9998, State.RUNNING)
    assert members.longest_within(0.75, 0.75) == 9999
