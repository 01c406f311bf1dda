import sys

if sys.argv[1:2] == ["job"]:
    from manyturn.workflow.fork_server import hand_over

    hand_over("manyturn.cli.main", sys.argv[1:])

from manyturn.cli import main

sys.exit(main())
