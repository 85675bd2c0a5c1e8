"""`python -m sceneproof`."""

import sys

from .cli.entry import main

sys.exit(main())
