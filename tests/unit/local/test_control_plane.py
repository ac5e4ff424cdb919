import contextlib
import random
import socket

from stretto.local.control_plane import free_ports


def test_ports_that_another_cluster_holds_are_not_chosen():
    same_draw = random.getstate()
    taken = free_ports()
    with contextlib.ExitStack() as servers:
        for port in taken:
            servers.enter_context(socket.create_server(("127.0.0.1", port)))
        random.setstate(same_draw)
        assert set(free_ports()).isdisjoint(taken)
