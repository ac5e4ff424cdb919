"""What each member runs, and in what kind of pod."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from stretto.api.base import Devices, Model, Name, Quantity, Verbatim, fixed, rules

_THREADS_HELP = "cores must be a multiple of mpi.threadsPerRank"

Command = Annotated[list[str], Field(min_length=1, max_length=1024)]
Id = Annotated[int, Field(ge=1, lt=2**31)]


class Mpi(Model):
    threads_per_rank: int = Field(default=1, ge=1)
    """Threads of each rank. A member has `cores` / `threadsPerRank` ranks."""
    args: list[str] = Field(default=[], max_length=256)
    """More arguments for `mpiexec`."""
    span_workers: bool | None = None
    """If true, a member with more cores than a worker has runs over several workers of a pool."""


class Identity(Model):
    run_as_user: Id | None = None
    """The user, if not 65532. It cannot be root."""
    run_as_group: Id | None = None
    """The group, if not 65532."""
    fs_group: Id | None = None
    """The group that owns volumes, if not 65532."""
    supplemental_groups: list[Id] | None = Field(default=None, max_length=64)
    """More groups."""


class Reference(Model):
    name: Name
    """The Secret."""


class PodTemplate(Model):
    labels: dict[str, str] = Field(default={}, max_length=64)
    """More labels for the pod."""
    annotations: dict[str, str] = Field(default={}, max_length=64)
    """More annotations for the pod."""
    service_account_name: Name | None = None
    """The pod's service account, which may be its identity at S3."""
    image_pull_secrets: list[Reference] = Field(default=[], max_length=16)
    """Secrets with which to pull the image."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] | None = None
    """When to pull the image."""
    runtime_class_name: Name | None = None
    """The pod's RuntimeClass, which some clusters need for GPUs."""
    termination_grace_period_seconds: int | None = Field(default=None, ge=4, le=3600)
    """The time from an eviction's notice to the pod's end, if not 30. Members have the first half
    to write a checkpoint, and the rest is for copying it."""
    security_context: Identity | None = None
    """Who the pod runs as."""
    volumes: list[Verbatim] = Field(default=[], max_length=32)
    """Volumes, as in a pod, of the kinds that the restricted Pod Security level allows."""
    volume_mounts: list[Verbatim] = Field(default=[], max_length=32)
    """Where they are mounted, as in a container."""
    env: list[Verbatim] = Field(default=[], max_length=256)
    """Variables, as in a container, so that they can come from Secrets."""
    env_from: list[Verbatim] = Field(default=[], max_length=32)
    """ConfigMaps and Secrets whose keys become variables, as in a container."""


class Template(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            *fixed("image", "command", "setup", "finish", "env"),
            *fixed("cores", "resources", "mpi", "podTemplate"),
            (
                "!has(self.cores) || !has(self.mpi) || self.cores % self.mpi.threadsPerRank == 0",
                _THREADS_HELP,
            ),
        )
    )

    image: str = Field(min_length=1, max_length=1024)
    """The image that holds the program. It needs nothing of Stretto's."""
    command: Command
    """The program and its arguments, which may hold `{{ names }}`. No shell is involved: an
    argument stays one argument."""
    setup: list[Command] = Field(default=[], max_length=32)
    """Commands that run before `command`, once and not as ranks, in the same directory. If one
    fails, the member has failed."""
    finish: list[Command] = Field(default=[], max_length=32)
    """Commands that run likewise after `command` has succeeded."""
    env: dict[str, str] = Field(default={}, max_length=1024)
    """Environment variables for each member. Their values may hold `{{ names }}`."""
    cores: int | None = Field(default=None, ge=1)
    """Cores for each member; a worker runs as many members at once as fit. Absent: a whole
    worker."""
    memory: Quantity | None = None
    """Memory for each member. It limits how many share a worker, and a member that takes more
    fails with `OutOfMemory`."""
    disk: Quantity | None = None
    """Room for each member's working directory. A member that takes more fails with
    `OutOfDisk`."""
    resources: Devices = Field(default={})
    """GPUs and the like for each member, of those in a pool's `worker.resources`. Absent: they are
    shared out evenly."""
    mpi: Mpi | None = None
    """If present, even as `{}`, the command runs as ranks under the image's `mpiexec`."""
    pod_template: PodTemplate | None = None
    """What the worker pods need besides. The pool decides their nodes and size."""

    @property
    def spans(self) -> bool:
        return bool(self.mpi and self.mpi.span_workers)

    @model_validator(mode="after")
    def _whole_ranks(self) -> Self:
        if self.cores and self.mpi and self.cores % self.mpi.threads_per_rank:
            raise ValueError(_THREADS_HELP)
        return self
