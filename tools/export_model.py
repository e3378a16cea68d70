"""`rscan export` as a script, for launchers and classic TIPC configs."""

import sys

from rscan.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
