"""What the runs of all stages and workflows share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from stretto.controller.announcer import Announcer
from stretto.controller.client import AT_ONCE, Client
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.placeholders import Placeholders
from stretto.controller.pods import Agent
from stretto.controller.readers import Readers
from stretto.controller.signals import Signals
from stretto.controller.sweeper import Sweeper
from stretto.dispatch.server import Server

Identity = tuple[str, str]
"""The UID of a stage or workflow, and a worker's name."""


@dataclass(frozen=True)
class Context:
    client: Client
    driver: Driver
    stages: Mirror
    workflows: Mirror
    pods: Mirror
    sweeper: Sweeper
    server: Server[Identity]
    announcer: Announcer
    agent: Agent
    readers: Readers
    signals: Signals
    placeholders: Placeholders
    planners: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(2, "planner"))
    creations: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    listed: asyncio.Event = field(default_factory=asyncio.Event)
    """The first lists are in, so stages may be loaded."""
    loaded: asyncio.Event = field(default_factory=asyncio.Event)
    """The stages that were there at the start are loaded, so the pools' room is known."""
