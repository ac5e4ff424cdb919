"""Prints the fields of the dispatch protocol's messages, for whichever `stretto` is imported."""

import dataclasses
import json

from stretto.dispatch import protocol


def fields():
    """For each message and part of one, each field's type and whether it must be there."""
    return {
        name: {
            field.name: [str(field.type), field.default is field.default_factory]
            for field in dataclasses.fields(kind)
        }
        for name, kind in vars(protocol).items()
        if dataclasses.is_dataclass(kind)
    }


if __name__ == "__main__":
    print(json.dumps(fields()))
