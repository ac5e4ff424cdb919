"""The API server accepts each manifest of the manual."""

import json

from tests.docs import fragments, pages


def uploaded(value):
    """As `stretto submit` leaves it."""
    if isinstance(value, dict):
        return {"path" if key == "local" else key: uploaded(each) for key, each in value.items()}
    return list(map(uploaded, value)) if isinstance(value, list) else value


def test_every_manifest_and_fragment_passes_a_dry_run(kubectl, tmp_path):
    files = []
    for block in pages.blocks("yaml"):
        for index, content in enumerate(fragments.contents(block)):
            # A World is only for the simulator.
            if isinstance(content, dict) and content["kind"] != "World":
                files.append(file := tmp_path / f"{str(block).replace('/', '-')}-{index}.json")
                file.write_text(json.dumps(uploaded(content)))
    said = kubectl.run("create", "--dry-run=server", "--validate=strict", "-f", str(tmp_path))
    assert said.count("created (server dry run)") == len(files) > 0
