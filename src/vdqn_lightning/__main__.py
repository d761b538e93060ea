import sys

from vdqn_lightning.cli import main

sys.exit(main())
