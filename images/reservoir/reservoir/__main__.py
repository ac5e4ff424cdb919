import sys

from reservoir.main import main

sys.exit(main())
