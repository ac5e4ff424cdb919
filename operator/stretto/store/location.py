"""Where a store is, and how to get into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Final

from stretto.store.checkpoints import Checkpoints
from stretto.store.files import Files
from stretto.store.interface import Store
from stretto.store.volume import VolumeStore
from stretto.store.volume_files import VolumeFiles

if TYPE_CHECKING:
    from stretto.store.s3_files import S3Files

_PREFIX: Final = "STRETTO_AGENT_STORE_"


@dataclass(frozen=True)
class Volume:
    mount: Path

    def files(self) -> Files:
        return VolumeFiles(self.mount)

    def store(self, store_path: str) -> Store:
        return VolumeStore(self.mount, store_path)

    def checkpoints(self, store_path: str) -> Checkpoints:
        return Checkpoints(VolumeFiles(self.mount), store_path)


@dataclass(frozen=True)
class Bucket:
    """Nothing is read or sent until the first call on its files or its store."""

    url: str
    endpoint: str | None = None
    region: str | None = None
    keys: Path | Mapping[str, str] | None = field(default=None, repr=False)
    """A mounted Secret's directory, or its content, or None for the pod's identity."""

    def files(self) -> "S3Files":
        # Imported late, so that workers with a volume do not load obstore.
        from stretto.store.s3_client import Client
        from stretto.store.s3_files import S3Files

        return S3Files(Client(self.url, self.endpoint, self.region, self.keys))

    def store(self, store_path: str) -> Store:
        from stretto.store.s3 import S3Store

        return S3Store(self.files(), store_path)

    def checkpoints(self, store_path: str) -> Checkpoints:
        return Checkpoints(self.files(), store_path)


Location = Volume | Bucket


def from_environment(environment: Mapping[str, str]) -> Location | None:
    def setting(name: str) -> str | None:
        return environment.get(_PREFIX + name) or None

    if mount := setting("DIR"):
        return Volume(Path(mount))
    if url := setting("URL"):
        keys = setting("KEYS_DIR")
        return Bucket(url, setting("ENDPOINT"), setting("REGION"), Path(keys) if keys else None)
    return None
