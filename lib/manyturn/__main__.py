import sys

from manyturn.cli import main

sys.exit(main())
