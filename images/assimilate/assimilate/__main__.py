import sys

from assimilate.main import main

sys.exit(main())
