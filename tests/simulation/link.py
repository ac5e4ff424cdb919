"""One connection between an agent and the operator. Like TCP it keeps the order each way."""

LATENCY = 0.002
# How long a side may take to find that the other has gone quiet.
TIMEOUT = 9.0
_FAULTS = {way: (f"{way} lost", f"{way} late", f"{way} repeated") for way in ("order", "report")}


class Link:
    def __init__(self, world, agent, gateway):
        self.world, self.agent, self.gateway = world, agent, gateway
        self.up = True
        self._due = {"order": 0.0, "report": 0.0}

    def send(self, way, receive, *message, once=False):
        """A message is lost only with its connection, and with all else that is on its way."""
        if not self.up:
            return
        world, (lost, late, repeated) = self.world, _FAULTS[way]
        if world.happens(lost):
            self.cut()
            return
        delay = world.draw.uniform(0, 0.8 * TIMEOUT) if world.happens(late) else LATENCY
        due = self._due[way] = max(self._due[way], world.now + delay)
        world.at(due, self._arrive, receive, message)
        if not once and world.happens(repeated):
            world.at(due, self._arrive, receive, message)

    def _arrive(self, receive, message):
        if self.up:
            receive(self, *message)

    def close(self, way):
        """What this side has sent arrives first."""
        self.world.at(max(self._due[way], self.world.now + LATENCY), self.cut, [0])

    def cut(self, notices=(0, 0, TIMEOUT)):
        if self.up:
            self.up = False
            for side in (self.agent, self.gateway):
                self.world.later(self.world.draw.choice(notices), side.on_link_down, self)
