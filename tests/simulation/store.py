"""The store: staged outputs, published ones and checkpoints, by the path of their stage."""


class Store:
    def __init__(self, world):
        self.world = world
        self.staged = set()
        self.published = {}
        """By path and member: the attempt and its author."""
        self.checkpoints = {}
        """Likewise: the share of its work that is saved."""
        self._refused, self._tried = set(), set()

    def stage(self, path, attempt, author):
        world, origin = self.world, (path, attempt, author)
        if world.happens("staged outputs vanish"):
            world.promises.on_own_failure(path, attempt.member, "StoreError")
            return
        self.staged.add(origin)
        if world.happens("store refuses for good"):
            world.promises.on_own_failure(path, attempt.member, "StoreError")
            self._refused.add(origin)

    def discard(self, path, attempt, author):
        self.staged.discard((path, attempt, author))

    def publish(self, path, attempt, author):
        """Returns what the agent makes of it."""
        world, origin, key = self.world, (path, attempt, author), (path, attempt.member)
        first = origin not in self._tried
        self._tried.add(origin)
        if origin in self._refused or (first and world.happens("publish error")):
            return "error"
        if origin not in self.staged:
            return "published" if key in self.published else "gone"
        world.promises.on_publishing(*origin)
        self.staged.remove(origin)
        self.published[key] = attempt, author
        self.checkpoints.pop(key, None)
        unsure = first and world.happens("published, but answered with an error")
        return "error" if unsure else "published"
