"""Where a stage's files come from, and where they go."""

from typing import Annotated, Final, Self

from pydantic import ConfigDict, Field, model_validator

from stretto.api.base import Model, Name, OneOf, matching, rules

LOCAL_RULE: Final = (
    "!has(self.local)",
    "local files have to be uploaded first. Use stretto submit -f in place of kubectl apply.",
)

_ESCAPES = r"^/|(^|/)[.][.](/|$)"
_INSIDE = "must stay inside the member's working directory: no leading / and no .."
_IN_STORE = "must be a path inside the store: no leading / and no .."
_URL = r"^s3://[A-Za-z0-9][-A-Za-z0-9._]*(/|$)"
_KIND = OneOf("volume", "s3")
_SOURCE = OneOf("configMap", "secret", "path", "s3", "local")

WorkPath = Annotated[str, *matching(_ESCAPES, _INSIDE, longest=1024, holds=False)]
StorePath = Annotated[str, *matching(_ESCAPES, _IN_STORE, longest=1024, holds=False)]
LocalPath = Annotated[str, Field(min_length=1, max_length=4096)]
Url = Annotated[
    str,
    *matching(_URL, "must be like s3://bucket/prefix", longest=1024),
]
Endpoint = Annotated[
    str,
    *matching(
        "^https?://[^/@ ]+(/[^@ ]*)?$",
        "must be like https://s3.example.org, with no user name or key in it",
        longest=1024,
    ),
]


class VolumeStore(Model):
    claim_name: str = Field(min_length=1, max_length=253)
    """A PersistentVolumeClaim in the stage's namespace; ReadWriteMany if workers are on several
    nodes."""


class S3(Model):
    url: Url
    """The bucket and a path in it, like `s3://results/team`."""
    endpoint: Endpoint | None = None
    """The server, if it is not Amazon's."""
    region: str | None = Field(default=None, max_length=64, pattern="^[-a-zA-Z0-9_]+$")
    """The bucket's region. Absent: the pod's `AWS_REGION`, or `us-east-1`."""
    secret_name: Name | None = None
    """A Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, and perhaps
    `AWS_SESSION_TOKEN`. Absent: the pod's identity."""


class Store(Model):
    model_config = ConfigDict(json_schema_extra=rules(_KIND.rule))

    volume: VolumeStore | None = None
    """Keep files on a volume."""
    s3: S3 | None = None
    """Keep files in a bucket. Pools then need share no file system."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        _KIND.check(self)
        return self

    def locate(self, path: str) -> str:
        """Where a path in the store is, in words."""
        if self.s3:
            return f"{self.s3.url.rstrip('/')}/{path}"
        assert self.volume
        return f"{path} on the claim {self.volume.claim_name}"


class Input(Model):
    model_config = ConfigDict(json_schema_extra=rules(_SOURCE.rule, LOCAL_RULE))

    config_map: Name | None = None
    """A ConfigMap, each of whose keys becomes a file."""
    secret: Name | None = None
    """A Secret, likewise."""
    path: StorePath | None = None
    """A file or a directory in the store. It may hold `{{ names }}`."""
    s3: S3 | None = None
    """A file or a directory in another bucket. Its `url` may hold `{{ names }}` after the
    bucket."""
    local: LocalPath | None = None
    """A file or a directory beside the manifest. `stretto submit` uploads it, and puts a `path`
    here."""
    to: WorkPath | None = None
    """Where it goes in the working directory. Absent: a file keeps its name, and a directory's
    contents go to the top."""
    render: list[WorkPath] = Field(default=[], max_length=64)
    """The files whose `{{ names }}` are filled in, by their paths in the input. Wildcards may be
    used."""

    @property
    def description(self) -> str:
        if self.config_map or self.secret:
            return f"ConfigMap {self.config_map}" if self.config_map else f"Secret {self.secret}"
        return self.s3.url if self.s3 else str(self.path or self.local)

    @property
    def mounts(self) -> tuple[str, str] | None:
        """The kind and the name of what a pod must mount for it."""
        if self.config_map:
            return "configMap", self.config_map
        secret = self.secret or (self.s3 and self.s3.secret_name)
        return ("secret", secret) if secret else None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _SOURCE.check(self)
        return self
