"""Two operators must not serve one namespace: they would delete each other's workers."""

from stretto.core.operators import peers
from stretto.core.operators.reservation import Reservation

WAY_OUT = (
    "Give each operator namespaces of its own, with --watch-namespace or the chart's `namespaces`."
)


def refusal(reservation: Reservation, now: float) -> str | None:
    """Why this operator must stop."""
    if reservation.twin:
        name = reservation.operator.name
        return f"Another operator runs as {name}, so this one stops. For a standby, use --lease."
    for name in filter(reservation.peers.answered, reservation.peers.seniors(now)):
        disputed = reservation.peers.disputed(name)
        return f"The operator {name} already serves {disputed}, so this one stops. {WAY_OUT}"
    return None


def doubt(reservation: Reservation, now: float) -> str | None:
    """Why it must not begin yet. Any rival that is alive answers when it sees this one's entry."""
    for name in reservation.peers.seniors(now):
        return f"whether the operator {name} still serves {reservation.peers.disputed(name)}"
    if reservation.unsigned and now < reservation.first_landed + peers.ANSWER:
        return "whether an operator serves all namespaces"
    return None
