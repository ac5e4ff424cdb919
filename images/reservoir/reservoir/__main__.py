import gc
import sys

# Imports make many objects and no garbage. `main` turns the collector on again after the last.
gc.disable()

from reservoir.main import main  # noqa: E402

sys.exit(main())
