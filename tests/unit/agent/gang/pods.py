"""Agents as far apart as in pods: each has its own address, host name, processes and files."""

import os
import shlex
import subprocess
import time

import psutil

from stretto.dispatch.protocol import AttemptId, Inventory, Mate, Mpi, Start, Terms
from stretto.local import reservoir
from tests import network
from tests.unit.dispatch.loopback import until

_INSIDE = """
hostname {name}
mount -t tmpfs none /dev/shm
mount --bind {own} "$STRETTO_AGENT_WORK_DIR"
ip link set lo up
until ip address add $STRETTO_AGENT_ADDRESS/24 dev eth0 2>/dev/null; do sleep 0.01; done
ip link set dev eth0 up
exec {agent}
"""


def ip(*words):
    subprocess.run(["ip", *words], check=True)


class Pods:
    """Around a `rig`, whose operator moves to the bridge."""

    _made = 0

    def __init__(self, rig, mpi):
        self.rig, self.programs = rig, reservoir.petsc_environment(mpi) / "bin"
        self.mates, self._links = {}, {}

    def define(self, script, ranks=2, **work):
        """The script runs as each rank, which has its number in $RANK."""
        script = f"RANK=$PMI_RANK$OMPI_COMM_WORLD_RANK\n{script}"
        self.rig.define(script, **{"cores": ranks, "mpi": Mpi()} | work)

    async def listen(self):
        rig = self.rig
        await rig.server.close()
        rig.host = network.ADDRESS
        await rig.start()

    async def join(self, *names, **variables):
        for name in names:
            await self._launch(name, variables)
        for name in names:
            door = (await self.rig.take(name, Inventory)).door
            self.mates[name] = Mate(
                name, self.rig.environments[name]["STRETTO_AGENT_ADDRESS"], door
            )

    def start(self, lead, *mates, member=0, attempt=0, issued=None, **terms):
        order = Start(
            AttemptId(member, attempt),
            terms=Terms(**terms),
            mates=tuple(self.mates[name] for name in mates),
            address=self.mates[lead].address,
            issued=issued or time.time(),
        )
        self.rig.send(lead, order)

    def agent(self, name):
        (agent,) = psutil.Process(self.rig.agents[name].pid).children()
        return agent

    def idle(self, name):
        """Whether it has no process and no file of any attempt."""
        return not (self.agent(name).children() or any(self._own(name).glob("[0-9]*")))

    def cut_off(self, name):
        ip("link", "set", "dev", self._links[name], "down")

    def end(self):
        for process in self.rig.agents.values():
            process.kill()

    def _own(self, name):
        return self.rig.directory / f"{name}.work"

    async def _launch(self, name, variables):
        rig, Pods._made = self.rig, Pods._made + 1
        work, link = rig.directory / "work", f"pod{Pods._made}"
        for directory in (work, self._own(name)):
            directory.mkdir(exist_ok=True)
        agent = rig.launcher
        inside = _INSIDE.format(name=name, own=self._own(name), agent=agent)
        rig.launcher = rig.directory / f"{name}.pod"
        enter = "unshare --net --uts --ipc --pid --mount-proc --kill-child"
        rig.launcher.write_text(f"#!/bin/sh\nexec {enter} sh -ec {shlex.quote(inside)}\n")
        rig.launcher.chmod(0o755)
        usual = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "STRETTO_AGENT_OPERATOR": f"{network.ADDRESS}:{rig.port}",
            "STRETTO_AGENT_WORK_DIR": str(work),
            "STRETTO_AGENT_ADDRESS": f"{network.ADDRESS.removesuffix('.1')}.{Pods._made + 1}",
            # As in the reservoir's image.
            "MPIR_CVAR_CH4_NETMOD": "ucx",
            "UCX_TLS": "self,sm",
            "UCX_MEM_EVENTS": "no",
        }
        rig.launch(name, **usual | variables)
        rig.launcher, pid = agent, rig.agents[name].pid
        await until(psutil.Process(pid).children)
        ip("link", "add", "name", link, "type", "veth", "peer", "name", "eth0", "netns", str(pid))
        ip("link", "set", "dev", link, "master", network.BRIDGE, "up")
        self._links[name] = link
