"""`make generate`: write the dashboards into the chart."""

import json
from pathlib import Path
from typing import Final

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from monitoring.dashboards import health, overview, stage, workflow

DIRECTORY: Final = Path(__file__).parents[1] / "charts" / "stretto" / "files" / "dashboards"
DASHBOARDS: Final = (stage.build, workflow.build, overview.build, health.build)


def files() -> dict[Path, str]:
    boards = [build() for build in DASHBOARDS]
    return {
        DIRECTORY / f"{board.uid}.json": json.dumps(board, cls=JSONEncoder, indent=2) + "\n"
        for board in boards
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
