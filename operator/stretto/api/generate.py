"""`make generate`: write the files that follow from the models."""

from pathlib import Path

import yaml

from stretto.api import crds, reference

_HEADER = "# Written by `make generate` from the models in operator/stretto/api. Do not edit.\n"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def files() -> dict[Path, str]:
    """Their contents, by their paths in the repository."""
    return {Path("docs/resources.md"): reference.page()} | {
        Path("crds", f"{definition['metadata']['name']}.yaml"): _HEADER
        + yaml.dump(definition, Dumper=_Dumper, sort_keys=False, width=100)
        for definition in crds.definitions()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
